#pragma once

#include "epiloom/lens.hpp"
#include "stereo.hpp"

namespace epiloom::test {

void write_png(const fs::path& path, const StereoImage& image);
/// As `left.png` and `right.png`; with a name, as `left/NAME.png` and `right/NAME.png`.
void write_pair(const fs::path& folder, const StereoPair& pair, const std::string& name = "");
/// Throws unless the file has exactly the layout of Middlebury's.
Image<float> read_pfm(const fs::path& path);

/// Two cameras that are not rectified.
struct RawRig {
  Shape shape{240, 160};
  std::array<Lens<double>, 2> lenses{
      {{CameraModel::opencv, {250, 252, 118, 83, -0.15, 0.03, 0.001, -0.002}},
       {CameraModel::opencv, {256, 255, 124, 77, -0.1, 0.01}}}};
  Rigid3d right_from_left{Rotation(Eigen::AngleAxisd(0.03, Vec3d(1, 2, -2) / 3)),
                          {-0.12, 0.004, -0.002}};

  /// As `cv::FileStorage` writes them, in YAML or XML: M1, D1, M2 and D2; then R and T.
  std::array<std::string, 2> files(bool xml = false, int coefficients = 5) const;
  /// The inside of a textured sphere around the left camera.
  StereoPair view_sphere(double radius) const;
};

}  // namespace epiloom::test
