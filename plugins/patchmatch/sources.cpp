#include "sources.hpp"

#include "epiloom/error.hpp"
#include "epiloom/launch.hpp"

namespace epiloom::patchmatch {
namespace {

constexpr int kRowAlignment = 16;  // Texels: a CUDA texture's rows start at multiples of 32 bytes.
constexpr int kMaxAtlasSide = 65'000;

Transfer transfer(const Pinhole<double>& reference, const Rigid3d& source_from_reference, const Mat3d& projection) {
  const Mat3d rotation = source_from_reference.rotation.toRotationMatrix();
  return {(projection * rotation * reference.matrix().inverse()).cast<float>(),
          (projection * source_from_reference.translation).cast<float>()};
}

/// The level at which `source` shows the middle of the view's depth range as large as `level` does.
int matching_level(const Model& model, int view, int source, int level, const Pyramid& pyramid) {
  const DepthRange& range = model.views[view].depth_range;
  const double depth = std::sqrt(range.near * range.far);
  const double distance = (model.relative_pose(source, view) * Vec3d(0, 0, depth)).norm();
  const double scale = model.camera_of(source).pinhole().fx_px * depth / (model.camera_of(view).pinhole().fx_px * distance);
  const double last = double(std::ranges::count(pyramid, false, &Image<Texel>::empty)) - 1;
  return static_cast<int>(clamp(level + std::trunc(1.25 * std::log2(scale)), 0.0, last));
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

SourcePhotos::SourcePhotos(const Stream& stream, const Model& model, int view, int level,
                           const std::vector<Pyramid>& pyramids) {
  const std::vector<int>& sources = model.views[view].sources;
  const auto count = static_cast<int>(sources.size());
  std::vector<Tile> tiles;
  std::vector<int> levels;
  Eigen::Vector2i cell(0, 0);
  for (int i = 0; i < count; ++i) {
    levels.push_back(matching_level(model, view, sources[i], level, pyramids[i]));
    tiles.push_back({pyramids[i][levels[i]].view(), quarter_turns(model.relative_pose(sources[i], view))});
    cell = cell.cwiseMax(turned_size(tiles[i]));
  }
  cell.array() += 2 * FillAtlas::kMargin;
  cell.x() = divide_up(cell.x(), kRowAlignment) * kRowAlignment;
  const int columns = clamp(static_cast<int>(std::lround(std::sqrt(double(count) * cell.y() / cell.x()))), 1, count);
  const Shape shape{columns * cell.x(), divide_up(count, columns) * cell.y()};
  if (max(shape.width, shape.height) > kMaxAtlasSide || shape.count() > INT_MAX) {
    throw InputError("its sources have over 2 billion pixels together; lower num_sources or max_image_size");
  }

  std::vector<SourcePhoto> photos;
  for (int i = 0; i < count; ++i) {
    const Eigen::Vector2i corner = cell.cwiseProduct(Eigen::Vector2i(i % columns, i / columns)).array() + FillAtlas::kMargin;
    Mat3d placement = turning(tiles[i]);
    placement.topRightCorner<2, 1>() += corner.cast<double>();
    photos.push_back({transfer(camera_at(level, model.camera_of(view)), model.relative_pose(sources[i], view),
                               placement * camera_at(levels[i], model.camera_of(sources[i])).matrix()),
                      corner.cast<float>(), (corner + turned_size(tiles[i])).cast<float>()});
  }
  photos_ = Array<SourcePhoto>::copy_of(stream, photos);
  luma_ = Image<std::uint16_t>(stream, shape);
  launch(stream, shape, FillAtlas{Array<Tile>::copy_of(stream, tiles).view(), columns, cell.x(), cell.y(), luma_.writable()});
  atlas_.luma = luma_.view();
#ifdef EPILOOM_WITH_CUDA
  if (stream.backend() == Backend::cuda) texture_ = bind_texture(stream, atlas_);
#endif
}

Array<SourceDepth> source_depths(const Stream& stream, const Model& model, int view, int level,
                                 const std::vector<Image<Estimate>>& maps, int map_level) {
  const Pinhole<double> camera = camera_at(level, model.camera_of(view));
  std::vector<SourceDepth> depths;
  for (std::size_t i = 0; i < maps.size(); ++i) {
    const int source = model.views[view].sources[i];
    const Rigid3d pose = model.relative_pose(source, view);
    depths.push_back({transfer(camera, pose, camera_at(map_level, model.camera_of(source)).matrix()), maps[i].view(),
                      static_cast<float>(camera.fx_px * pose.translation.norm())});
  }
  return Array<SourceDepth>::copy_of(stream, depths);
}

double typical_disparity_px(const Model& model, int view, int level) {
  const std::vector<int>& sources = model.views[view].sources;
  const int count = std::min(kViewsPerPixel, static_cast<int>(sources.size()));
  double baseline = 0;
  for (int i = 0; i < count; ++i) baseline += model.relative_pose(sources[i], view).translation.norm() / count;
  return baseline * camera_at(level, model.camera_of(view)).fx_px;
}

}  // namespace epiloom::patchmatch
