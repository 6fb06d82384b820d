#include "sources.hpp"

#include "epiloom/error.hpp"
#include "epiloom/launch.hpp"

namespace epiloom::patchmatch {
namespace {

constexpr int kRowAlignment = 16;  // Texels: a CUDA texture's rows start at multiples of 32 bytes.
constexpr int kMaxAtlasSide = 65'000;

Transfer transfer(const Pinhole<double>& reference, const Rigid3d& source_from_reference,
                  const Mat3d& projection) {
  const Mat3d rotation = source_from_reference.rotation.toRotationMatrix();
  return {(projection * rotation * reference.matrix().inverse()).cast<float>(),
          (projection * source_from_reference.translation).cast<float>()};
}

/// The level at which `source` shows the middle of the view's depth range as large as the reference
/// does.
int matching_level(const Reference& reference, int source, const Pyramid& pyramid) {
  const Model& model = *reference.model;
  const int view = reference.index;
  const DepthRange& range = model.views[view].depth_range;
  const double depth = std::sqrt(range.near * range.far);
  const double distance = (model.relative_pose(source, view) * Vec3d(0, 0, depth)).norm();
  const double scale = model.camera_of(source).pinhole().fx_px * depth /
                       (model.camera_of(view).pinhole().fx_px * distance);
  const double last = double(std::ranges::count(pyramid, false, &Image<Texel>::empty)) - 1;
  return static_cast<int>(clamp(reference.level + std::trunc(1.25 * std::log2(scale)), 0.0, last));
}

/// Clockwise quarter turns of the source's image that bring its x axis nearest to the reference's.
int quarter_turns(const Rigid3d& source_from_reference) {
  const Vec3d x_axis = source_from_reference.rotation * Vec3d::UnitX();
  return static_cast<int>(std::lround(-std::atan2(x_axis.y(), x_axis.x()) / radians(90)) + 4) % 4;
}

/// From the image's coordinates to those of the turned image.
Mat3d turning(const Tile& tile) {
  Mat3d matrix = Mat3d::Identity();
  for (int turn = 0; turn < tile.quarter_turns; ++turn) {
    const double height = turn % 2 == 0 ? tile.image.height : tile.image.width;
    matrix = Mat3d{{0, -1, height}, {1, 0, 0}, {0, 0, 1}} * matrix;
  }
  return matrix;
}

Eigen::Vector2i turned_size(const Tile& tile) {
  const Eigen::Vector2i size(tile.image.width, tile.image.height);
  return tile.quarter_turns % 2 == 0 ? size : size.reverse();
}

}  // namespace

float Reference::typical_disparity_px() const {
  const int count = min(kViewsPerPixel, source_count());
  double baseline = 0;
  for (int i = 0; i < count; ++i)
    baseline += model->relative_pose(view().sources[i], index).translation.norm() / count;
  return static_cast<float>(baseline * camera().fx_px);
}

SourcePhotos::SourcePhotos(Task& task, const Reference& reference,
                           const std::vector<Pending<Pyramid>>& pyramids) {
  const Stream& stream = task.stream();
  const Model& model = *reference.model;
  const std::vector<int>& sources = reference.view().sources;
  const int count = reference.source_count();
  std::vector<Image<Texel>> images;
  std::vector<Tile> tiles;
  std::vector<int> levels;
  Eigen::Vector2i cell(0, 0);
  for (const int source : sources) {
    const Pyramid pyramid = task.get(pyramids[source]);
    levels.push_back(matching_level(reference, source, pyramid));
    images.push_back(pyramid[levels.back()]);
    tiles.push_back(
        {images.back().view(), quarter_turns(model.relative_pose(source, reference.index))});
    cell = cell.cwiseMax(turned_size(tiles.back()));
  }
  cell.array() += 2 * FillAtlas::kMargin;
  cell.x() = divide_up(cell.x(), kRowAlignment) * kRowAlignment;
  const int columns = clamp(
      static_cast<int>(std::lround(std::sqrt(double(count) * cell.y() / cell.x()))), 1, count);
  const Shape shape{columns * cell.x(), divide_up(count, columns) * cell.y()};
  if (max(shape.width, shape.height) > kMaxAtlasSide || shape.count() > INT_MAX) {
    throw InputError(
        "its sources have over 2 billion pixels together; lower num_sources or max_image_size");
  }

  std::vector<SourcePhoto> photos;
  for (int i = 0; i < count; ++i) {
    const Eigen::Vector2i corner =
        cell.cwiseProduct(Eigen::Vector2i(i % columns, i / columns)).array() + FillAtlas::kMargin;
    Mat3d placement = turning(tiles[i]);
    placement.topRightCorner<2, 1>() += corner.cast<double>();
    photos.push_back(
        {transfer(reference.camera(), model.relative_pose(sources[i], reference.index),
                  placement * camera_at(levels[i], model.camera_of(sources[i])).matrix()),
         corner.cast<float>(), (corner + turned_size(tiles[i])).cast<float>()});
  }
  photos_ = Array<SourcePhoto>::copy_of(stream, photos);
  luma_ = Image<std::uint16_t>(stream, shape);
  launch(stream, shape,
         FillAtlas{Array<Tile>::copy_of(stream, tiles).view(), columns, cell.x(), cell.y(),
                   luma_.writable()});
  atlas_.luma = luma_.view();
#ifdef EPILOOM_WITH_CUDA
  if (stream.backend() == Backend::cuda) texture_ = bind_texture(stream, atlas_);
#endif
}

SourceDepths::SourceDepths(Task& task, const Reference& reference, const Round& round) {
  const Model& model = *reference.model;
  const Pinhole<double> camera = reference.camera();
  std::vector<SourceDepth> depths;
  for (const int source : reference.view().sources) {
    const Pending<Surface> surface = round.surfaces[source];
    maps_.push_back(surface ? task.get(surface).estimates : Image<Estimate>());
    const Rigid3d pose = model.relative_pose(source, reference.index);
    depths.push_back(
        {transfer(camera, pose, camera_at(round.levels[source], model.camera_of(source)).matrix()),
         maps_.back().view(), (camera.matrix() * pose.inverse().translation).cast<float>(),
         static_cast<float>(camera.fx_px * pose.translation.norm())});
  }
  depths_ = Array<SourceDepth>::copy_of(task.stream(), depths);
}

}  // namespace epiloom::patchmatch
