#include "epiloom/collections.hpp"
#include "epiloom/stereo_collections.hpp"
#include "stages.hpp"

namespace epiloom::rig {
namespace {

struct Triangulator {
  static constexpr int kSlopeReach = 3;

  StereoRig rig;
  StereoImageView image;
  ImageView<const float> disparity;

  bool has_point(int x, int y) const { return rig.depth(disparity(x, y)) != kNoDisparity; }

  /// Of the disparity in this direction, from the neighbours on the same surface.
  double slope(int x, int y, int step_x, int step_y) const {
    double rise = 0;
    int run = 0;
    for (const int reach : {-kSlopeReach, kSlopeReach}) {
      const int u = x + reach * step_x;
      const int v = y + reach * step_y;
      if (!disparity.contains(u, v)) continue;
      const float change = disparity(u, v) - disparity(x, y);
      if (std::abs(change) > kSlopeReach) continue;
      rise += reach < 0 ? -change : change;
      run += kSlopeReach;
    }
    return run == 0 ? 0 : rise / run;
  }

  CloudPoint point(int x, int y) const {
    const Vec3d ray = rig.left.ray_through_centre(x, y);
    // On a plane, the parallax is the dot product of the ray with a multiple of the normal.
    Vec3d away(slope(x, y, 1, 0) * rig.left.fx_px, slope(x, y, 0, 1) * rig.left.fy_px, 0);
    away.z() = disparity(x, y) + rig.disparity_offset_px - away.dot(ray);
    const std::uint8_t* pixel = image.pixel(x, y);
    const int step = image.channels == 1 ? 0 : 1;
    return {(ray * rig.depth(disparity(x, y))).cast<float>(),
            -away.normalized().cast<float>(),
            {pixel[0], pixel[step], pixel[2 * step], 0}};
  }

  CloudChunk run(const Stream& stream) const {
    std::vector<std::uint64_t> row_starts(disparity.height);
    stream.device().parallel_for(disparity.height, [&](int y) {
      for (int x = 0; x < disparity.width; ++x) row_starts[y] += has_point(x, y);
    });
    const auto count = static_cast<int>(stream.exclusive_scan(row_starts));
    CloudChunk chunk{{stream, {count}}, {stream, {2 * count}}};
    stream.device().parallel_for(disparity.height, [&](int y) {
      auto next = static_cast<std::ptrdiff_t>(row_starts[y]);
      for (int x = 0; x < disparity.width; ++x) {
        if (!has_point(x, y)) continue;
        chunk.visibility.writable()[2 * next] = 1;  // One view: the left.
        chunk.visibility.writable()[2 * next + 1] = 0;
        chunk.points.writable()[next++] = point(x, y);
      }
    });
    return chunk;
  }
};

class Triangulate final : public Stage {
 public:
  using Options = NoOptions;

  explicit Triangulate(const Options& /*options*/) {}
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs"), Port::of<DisparityMaps>("disparity")},
            .outputs = {Port::of<Cloud>("cloud")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& pairs = port<StereoPairs>(inputs, "pairs");
    const auto& disparity = port<DisparityMaps>(inputs, "disparity");
    disparity.require_one_per_frame(pairs);
    Cloud cloud{.may_be_empty = true};
    for (std::size_t i = 0; i < pairs.frames.size(); ++i) {
      const StereoPairs::Frame& frame = pairs.frames[i];
      if (!frame.rig) continue;
      const Pending<DisparityMap> map = disparity.maps[i];
      const Work work{.phase = "triangulate",
                      .name = frame.name,
                      .needs = {frame.pair, map},
                      .key = frame.rig->key(),
                      .bytes = frame.shape.count() * sizeof(CloudPoint)};
      const auto chunk = planner.add(work, [frame, map](Task& task) {
        const StereoImage left = task.get(frame.pair).left;
        const Image<float> values = task.get(map).disparity;
        return Triangulator{*frame.rig, left.view(), values.view()}.run(task.stream());
      });
      cloud.parts.push_back({Vec3d::Zero(), chunk, frame.shape.count(), frame.name});
    }
    return {{"cloud", cloud}};
  }
};

}  // namespace

void register_triangulate(Registrar& registrar) {
  registrar.add<Triangulate>("triangulate", RunsOn::cpu,
                             "Turns the disparity of each calibrated pair into a coloured cloud.");
}

}  // namespace epiloom::rig
