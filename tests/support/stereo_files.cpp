#include "stereo_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "io/photo_file.hpp"

namespace epiloom::test {
namespace {

std::string stored_matrix(const std::string& name, const Eigen::MatrixXd& matrix, bool xml) {
  const Eigen::MatrixXd turned = matrix.transpose();
  const std::span numbers(turned.data(), turned.size());
  if (xml) {
    return fmt::format(
        "<{0} type_id=\"opencv-matrix\">\n  <rows>{1}</rows>\n  <cols>{2}</cols>\n  <dt>d</dt>\n"
        "  <data>\n    {3}</data></{0}>\n",
        name, matrix.rows(), matrix.cols(), fmt::join(numbers, " "));
  }
  return fmt::format("{}: !!opencv-matrix\n   rows: {}\n   cols: {}\n   dt: d\n   data: [ {} ]\n",
                     name, matrix.rows(), matrix.cols(), fmt::join(numbers, ",\n       "));
}

}  // namespace

void write_png(const fs::path& path, const StereoImage& image) {
  write_file(path, io::encode_png(image.pixels));
}

void write_pair(const fs::path& folder, const StereoPair& pair, const std::string& name) {
  const std::string end = name.empty() ? ".png" : '/' + name + ".png";
  write_png(folder / ("left" + end), pair.left);
  write_png(folder / ("right" + end), pair.right);
}

Image<float> read_pfm(const fs::path& path) {
  std::istringstream file(read_file(path));
  std::string magic;
  Shape shape;
  double scale = 0;
  file >> magic >> shape.width >> shape.height >> scale;
  if (magic != "Pf" || scale != -1 || file.get() != '\n') throw std::runtime_error("a bad header");
  Image<float> map(Stream(), shape);
  for (int y = shape.height - 1; y >= 0; --y) {
    file.read(reinterpret_cast<char*>(&map.writable()(0, y)), shape.width * sizeof(float));
  }
  if (!file || file.peek() != EOF) throw std::runtime_error("the length does not fit the header");
  return map;
}

std::array<std::string, 2> RawRig::files(bool xml, int coefficients) const {
  std::string intrinsics;
  for (const int side : {0, 1}) {
    Mat3d matrix = lenses[side].pinhole().matrix();
    matrix.col(2).head<2>().array() -= 0.5;  // OpenCV's pixel centres are whole numbers.
    const Eigen::Map<const Eigen::RowVectorXd> k(&lenses[side].parameters[4], coefficients);
    intrinsics += stored_matrix(fmt::format("M{}", side + 1), matrix, xml) +
                  stored_matrix(fmt::format("D{}", side + 1), k, xml);
  }
  const auto file = [&](const std::string& body) {
    return xml ? "<?xml version=\"1.0\"?>\n<opencv_storage>\n" + body + "</opencv_storage>\n"
               : "%YAML:1.0\n---\n" + body;
  };
  return {file(intrinsics),
          file(stored_matrix("R", right_from_left.rotation.toRotationMatrix(), xml) +
               stored_matrix("T", right_from_left.translation, xml))};
}

StereoPair RawRig::view_sphere(double radius) const {
  const auto view = [&](const Lens<double>& lens, const Rigid3d& left_from_camera) {
    const Image<std::uint8_t> image(Stream(), shape);
    const Vec3d& centre = left_from_camera.translation;
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) {
        const Vec3d ray = left_from_camera.rotation * unproject(lens, {x + 0.5, y + 0.5}).value();
        const double along = centre.dot(ray);
        const double reach = std::sqrt(square(along) - centre.squaredNorm() + square(radius));
        const Vec2d spot = lenses[0].pinhole().project(centre + (reach - along) * ray);
        image.writable()(x, y) = static_cast<std::uint8_t>(texture_at(1, spot.x(), spot.y()));
      }
    }
    return StereoImage{image.buffer()};
  };
  return {view(lenses[0], {}), view(lenses[1], right_from_left.inverse())};
}

}  // namespace epiloom::test
