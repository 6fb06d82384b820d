#include "truth_files.hpp"

#include <fmt/format.h>

#include "photo_file.hpp"
#include "point_table.hpp"

namespace epiloom::io {
namespace {

Image<float> decode_pfm(const Stream& stream, std::string_view content) {
  FieldReader reader(content);
  if (!reader.next_record() || reader.word() != "Pf") {
    throw InputError("it is not a PFM file of one channel");
  }
  const auto next = [&]() -> FieldReader& {
    if (reader.at_line_end()) reader.next_line();
    return reader;
  };
  const auto width = next().number<std::uint64_t>();
  const Shape shape = checked_shape(width, next().number<std::uint64_t>());
  const ScalarType type{'F', sizeof(float), next().number<double>() > 0};
  if (reader.rest().size() != shape.count() * sizeof(float)) {
    throw InputError(fmt::format("it has {} bytes of pixels, and {}x{} needs {}",
                                 reader.rest().size(), shape.width, shape.height,
                                 shape.count() * sizeof(float)));
  }
  Image<float> map(stream, shape);
  std::vector<double> row(width);
  for (int y = 0; y < shape.height; ++y) {
    type.load(reader.rest().data() + y * width * sizeof(float), sizeof(float), width, row.data());
    std::ranges::transform(row, &map.writable()(0, shape.height - 1 - y), [](double value) {
      return std::isfinite(value) ? static_cast<float>(value) : INFINITY;
    });
  }
  return map;
}

Image<float> decode_scaled_png(const Stream& stream, std::string_view content, double scale) {
  const auto [samples, channels] = decode_deep_photo(stream, content);
  if (samples.empty() || channels != 1) throw InputError("it must be a 16-bit grey PNG file");
  Image<float> map(stream, samples.shape());
  std::ranges::transform(samples.values(), map.writable().data, [scale](std::uint16_t value) {
    return value > 0 ? static_cast<float>(value / scale) : INFINITY;
  });
  return map;
}

}  // namespace

fs::path find_true_map(const fs::path& stem) {
  const fs::path png = stem.string() + ".png";
  const fs::path pfm = stem.string() + ".pfm";
  if (fs::exists(png) && fs::exists(pfm)) {
    throw InputError(
        fmt::format("both {} and {} exist; move one away", png.string(), pfm.string()));
  }
  return fs::exists(png) ? png : fs::exists(pfm) ? pfm : fs::path();
}

Image<float> read_true_map(const Stream& stream, const fs::path& path, double png_scale) {
  const std::string content = read_file(path);
  return with_context(path.string(), [&] {
    return path.extension() == ".png" ? decode_scaled_png(stream, content, png_scale)
                                      : decode_pfm(stream, content);
  });
}

std::vector<TimedPose> read_tum_poses(const fs::path& path) {
  std::vector<TimedPose> poses;
  for (FieldReader reader(path); reader.next_record();) {
    auto& [seconds, pose] = poses.emplace_back();
    seconds = reader.number<double>();
    for (double& value : pose.translation) value = reader.number<double>();
    for (double& value : pose.rotation.coeffs()) value = reader.number<double>();
    if (std::abs(pose.rotation.norm() - 1) > 0.01) {
      reader.fail("expected timestamp tx ty tz qx qy qz qw, with a quaternion of length 1");
    }
    pose.rotation.normalize();
  }
  std::ranges::stable_sort(poses, {}, &TimedPose::seconds);
  return poses;
}

}  // namespace epiloom::io
