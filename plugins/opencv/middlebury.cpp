#include "calibration.hpp"
#include "keyed_text.hpp"

namespace epiloom::opencv {

Calibration parse_middlebury(std::string_view text, Shape images) {
  constexpr double kMetresPerMillimetre = 1e-3;
  const KeyedText file(text);
  if (file.has("width") || file.has("height")) {
    require_size(images, file.number("width"), file.number("height"));
  }
  const auto projection = [&](const char* camera, double x) {
    return cv::Matx33d(file.numbers(camera, 9).data()) *
           cv::Matx34d(1, 0, 0, -x, 0, 1, 0, 0, 0, 0, 1, 0);
  };
  Calibration calibration{
      {projection("cam0", 0), projection("cam1", file.number("baseline") * kMetresPerMillimetre)},
      images};
  auto& [left, right] = calibration.projections;
  if (file.has("doffs")) right(0, 2) = left(0, 2) + file.number("doffs");
  return calibration;
}

}  // namespace epiloom::opencv
