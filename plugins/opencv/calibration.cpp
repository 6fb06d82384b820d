#include "calibration.hpp"

#include <fmt/format.h>

#include <opencv2/calib3d.hpp>

namespace epiloom::opencv {

void require_size(Shape images, double width, double height) {
  if (images.width == width && images.height == height) return;
  throw InputError(fmt::format("it is for images of {}x{}, but these are {}x{}; were they resized?",
                               width, height, images.width, images.height));
}

StereoRig Calibration::rig() const {
  const auto& [left, right] = projections;
  if (!cv::checkRange(left) || !cv::checkRange(right) || left(0, 0) <= 0 || left(1, 1) <= 0) {
    throw InputError("it gives the rectified cameras no positive, finite focal length");
  }
  const double across = left(0, 3) - right(0, 3);
  if (std::abs(left(1, 3) - right(1, 3)) > std::abs(across)) {
    throw InputError("the cameras stand one above the other; they must stand side by side");
  }
  if (across == 0) throw InputError("its baseline is 0");
  if (across < 0) {
    throw InputError("its second camera stands left of the first; the first must be the left one");
  }
  for (const auto& [row, column] : {std::pair(0, 0), {1, 1}, {1, 2}}) {
    if (std::abs(left(row, column) - right(row, column)) > 0.01) {
      throw InputError("the rectified cameras differ in focal length or cy, so their rows differ");
    }
  }
  return {{left(0, 0), left(1, 1), left(0, 2) + 0.5, left(1, 2) + 0.5},
          across / left(0, 0),
          right(0, 2) - left(0, 2)};
}

RectificationMaps Calibration::maps(const Stream& stream) const {
  const auto map_of = [&](int side) {
    const auto& [matrix, distortion, rotation] = (*raw)[side];
    const cv::Size size(shape.width, shape.height);
    std::array<cv::Mat, 2> planes;
    if (is_fisheye) {
      cv::fisheye::initUndistortRectifyMap(matrix, distortion, rotation, projections[side], size,
                                           CV_32FC1, planes[0], planes[1]);
    } else {
      cv::initUndistortRectifyMap(matrix, distortion, rotation, projections[side], size, CV_32FC1,
                                  planes[0], planes[1]);
    }
    Image<Vec2f> map(stream, shape);
    cv::merge(planes, cv::Mat(size, CV_32FC2, map.writable().data));
    return map;
  };
  return {map_of(0), map_of(1)};
}

}  // namespace epiloom::opencv
