#include <fmt/format.h>

#include "calibration.hpp"
#include "keyed_text.hpp"

namespace epiloom::opencv {

Calibration parse_kitti(std::string_view text, Shape images, bool colour_cameras) {
  const KeyedText file(text);
  const auto key = [&](const char* prefix, int side) {
    return fmt::format("{}{}", prefix, (colour_cameras ? 2 : 0) + side);
  };
  const char* projection = file.has(key("P_rect_0", 0)) ? "P_rect_0" : "P";
  Calibration calibration{.shape = images};
  for (const int side : {0, 1}) {
    calibration.projections[side] = cv::Matx34d(file.numbers(key(projection, side), 12).data());
  }
  if (!file.has(key("S_rect_0", 0))) return calibration;

  const std::vector<double> size = file.numbers(key("S_rect_0", 0), 2);
  const std::vector<double> given{double(images.width), double(images.height)};
  if (given == size || !file.has(key("S_0", 0)) || given != file.numbers(key("S_0", 0), 2)) {
    require_size(images, size[0], size[1]);
    return calibration;
  }
  const auto whole = [](double side) { return std::uint64_t(std::clamp(side, 0., 1e9)); };
  calibration.shape = checked_shape(whole(size[0]), whole(size[1]));
  const auto camera = [&](int side) {
    return RawCamera{cv::Matx33d(file.numbers(key("K_0", side), 9).data()),
                     file.numbers(key("D_0", side), 5),
                     cv::Matx33d(file.numbers(key("R_rect_0", side), 9).data())};
  };
  calibration.raw = {camera(0), camera(1)};
  return calibration;
}

}  // namespace epiloom::opencv
