#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <opencv2/calib3d.hpp>
#include <regex>

#include "calibration.hpp"

namespace epiloom::opencv {
namespace {

using Names = std::vector<std::string>;

/// `cameraMatrix1` and `camera_matrix_1` are one name.
std::string plain_name(std::string name) {
  std::erase(name, '_');
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name;
}

/// What one camera's matrix is called: `M1`, `M_left`, `left_M` and so on, for each of the stems.
Names for_side(const Names& stems, int side) {
  const std::string word = side == 0 ? "left" : "right";
  Names names;
  for (const std::string& stem : stems) {
    names.insert(names.end(),
                 {stem + std::to_string(side + 1), stem + word, stem + word[0], word + stem});
  }
  return names;
}

cv::FileStorage open_storage(const TextFile& file) {
  const std::string& text = file.text;
  const std::size_t start = text.find_first_not_of(" \n");
  // OpenCV tells the formats by their first line, which other writers leave out.
  const char* header = text[start] == '<' ? "<?xml version=\"1.0\"?>\n" : "%YAML:1.0\n";
  const bool has_header = text.compare(start, 5, header, 5) == 0;
  try {
    return {(has_header ? "" : header) + text.substr(start) + '\n',
            cv::FileStorage::READ | cv::FileStorage::MEMORY};
  } catch (const cv::Exception& error) {
    const std::string message = error.what();
    std::smatch found;
    if (!std::regex_search(message, found,
                           std::regex(R"(\((\d{1,9})\): (.{0,200}?)('?\n| in function))")))
      throw;
    const auto skipped = std::count(text.data(), text.data() + start, '\n') - (has_header ? 0 : 1);
    throw InputError(fmt::format("line {} of {}: {}", std::stoi(found[1]) + skipped,
                                 file.path.filename().string(), found.str(2)));
  }
}

/// The matrices, lists of numbers and numbers at the top of the files.
class Storage {
 public:
  void add(const TextFile& source) {
    const cv::FileStorage file = open_storage(source);
    for (const cv::FileNode& node : file.root()) {
      const std::vector<double> numbers = read(node);
      if (!numbers.empty()) values_.emplace(plain_name(node.name()), numbers);
    }
  }

  /// Empty if it is absent under all of these names; or else it has one of the counts.
  std::vector<double> find(const Names& names, const std::vector<std::size_t>& counts) const {
    for (const std::string& name : names) {
      const auto [first, end] = values_.equal_range(plain_name(name));
      if (first == end) continue;
      const std::vector<double>& numbers = first->second;
      if (!std::all_of(first, end, [&](const auto& other) { return other.second == numbers; })) {
        throw InputError(name + " is given twice, with different values");
      }
      if (std::ranges::count(counts, numbers.size()) == 0) {
        throw InputError(fmt::format("{} has {} numbers, not {}", name, numbers.size(),
                                     fmt::join(counts, " or ")));
      }
      if (!cv::checkRange(numbers)) throw InputError(name + " has a number that is not finite");
      return numbers;
    }
    return {};
  }

  std::vector<double> require(const Names& names, const std::vector<std::size_t>& counts) const {
    std::vector<double> numbers = find(names, counts);
    if (!numbers.empty()) return numbers;
    throw InputError(names.front() +
                     " is missing; a stereo calibration has M1, D1, M2, D2, R and T, in one file "
                     "or in two");
  }

 private:
  static std::vector<double> read(const cv::FileNode& node) {
    const cv::FileNode list = node.isMap() ? node["data"] : node;
    std::vector<double> numbers;
    for (const cv::FileNode& element : list) {
      if (!element.isInt() && !element.isReal()) return {};
      numbers.push_back(element.real());
    }
    return numbers;
  }

  std::multimap<std::string, std::vector<double>> values_;
};

/// From a matrix or an angle-axis vector.
cv::Matx33d rotation_from(const std::vector<double>& numbers, const std::string& name) {
  cv::Matx33d rotation;
  numbers.size() == 3 ? cv::Rodrigues(numbers, rotation)
                      : void(rotation = cv::Matx33d(numbers.data()));
  if (cv::norm(rotation * rotation.t() - cv::Matx33d::eye()) > 0.01) {
    throw InputError(name + " is not a rotation");
  }
  return rotation;
}

RawCamera read_camera(const Storage& storage, int side, CalibrationOptions::LensKind lens) {
  using enum CalibrationOptions::LensKind;
  const Names distortion = for_side({"D", "dist", "distCoeffs", "distortion_coefficients"}, side);
  const Names matrix = for_side({"M", "K", "camera_matrix"}, side);
  RawCamera camera{cv::Matx33d(storage.require(matrix, {9}).data())};
  if (camera.matrix(0, 0) <= 0 || camera.matrix(1, 1) <= 0 || camera.matrix(2, 2) != 1) {
    throw InputError(matrix.front() + " is not a camera matrix");
  }
  camera.distortion = lens == fisheye ? storage.require(distortion, {4})
                                      : storage.require(distortion, {4, 5, 8, 12, 14});
  if (lens == automatic && camera.distortion.size() == 4) {
    throw InputError(distortion.front() +
                     " has 4 numbers, which both lens models may have; set the option lens to "
                     "pinhole or fisheye");
  }
  return camera;
}

/// So that no rectified pixel is blank.
void rectify_from_poses(const Storage& storage, Calibration& calibration) {
  const cv::Matx33d rotation = rotation_from(storage.require({"R"}, {9, 3}), "R");
  const cv::Vec3d translation(storage.require({"T"}, {3}).data());
  if (cv::norm(translation) == 0) throw InputError("its baseline is 0");
  const cv::Size size(calibration.shape.width, calibration.shape.height);
  auto& [left, right] = *calibration.raw;
  auto& [left_projection, right_projection] = calibration.projections;
  cv::Mat unused;
  if (calibration.is_fisheye) {
    cv::fisheye::stereoRectify(left.matrix, left.distortion, right.matrix, right.distortion, size,
                               rotation, translation, left.rectified_from_raw,
                               right.rectified_from_raw, left_projection, right_projection, unused,
                               cv::CALIB_ZERO_DISPARITY);
  } else {
    cv::stereoRectify(left.matrix, left.distortion, right.matrix, right.distortion, size, rotation,
                      translation, left.rectified_from_raw, right.rectified_from_raw,
                      left_projection, right_projection, unused, cv::CALIB_ZERO_DISPARITY, 0);
  }
}

}  // namespace

Calibration parse_storage(const std::vector<TextFile>& files, Shape images,
                          CalibrationOptions::LensKind lens) {
  Storage storage;
  for (const TextFile& file : files) storage.add(file);
  const std::vector<double> width = storage.find({"image_width"}, {1});
  const std::vector<double> height = storage.find({"image_height"}, {1});
  if (!width.empty() && !height.empty()) require_size(images, width[0], height[0]);
  if (const auto size = storage.find({"image_size"}, {2}); !size.empty()) {
    require_size(images, size[0], size[1]);
  }

  Calibration calibration{.shape = images,
                          .raw = {{read_camera(storage, 0, lens), read_camera(storage, 1, lens)}},
                          .is_fisheye = lens == CalibrationOptions::LensKind::fisheye};
  for (const int side : {0, 1}) {
    const Names rotation_names = for_side({"R"}, side);
    const std::vector<double> rotation = storage.find(rotation_names, {9});
    const std::vector<double> projection = storage.find(for_side({"P"}, side), {12});
    if (rotation.empty() || projection.empty()) {
      rectify_from_poses(storage, calibration);
      break;
    }
    (*calibration.raw)[side].rectified_from_raw = rotation_from(rotation, rotation_names.front());
    calibration.projections[side] = cv::Matx34d(projection.data());
  }
  return calibration;
}

}  // namespace epiloom::opencv
