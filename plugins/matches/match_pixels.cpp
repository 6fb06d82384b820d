#include "epiloom/error.hpp"
#include "epiloom/linear_system_builder.hpp"
#include "epiloom/plugin.hpp"
#include "epiloom/rgbd.hpp"

namespace epiloom {
namespace {

constexpr float kMostApartMetres = 0.1F;

PlaneMatches match_same_pixels(const Stream& stream, const DepthCamera& camera,
                               const Image<std::uint16_t>& source,
                               const Image<std::uint16_t>& target) {
  const auto point = [&, pinhole = camera.pinhole.cast<float>()](const auto& depth, int x,
                                                                 int y) -> Vec3f {
    const int units = depth.view().contains(x, y) ? depth.view()(x, y) : 0;
    return pinhole.ray_through_centre(x, y) *
           (units > 0 ? float(units / camera.units_per_metre) : NAN);
  };
  const Shape shape = source.shape();
  PlaneMatches matches{{stream, shape}, {stream, shape}, {stream, shape}};
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const Vec3f from = point(source, x, y);
      const Vec3f to = point(target, x, y);
      const Vec3f normal = (point(target, x, y + 1) - to).cross(point(target, x + 1, y) - to);
      matches.source.writable()(x, y) = from;
      matches.target.writable()(x, y) = to;
      matches.normals.writable()(x, y) =
          normal / ((to - from).norm() < kMostApartMetres ? normal.norm() : NAN);
    }
  }
  return matches;
}

class MatchPixels final : public Stage {
 public:
  struct Options {
    int copies = 1;

    static auto fields() {
      return std::tuple{Field{"copies", &Options::copies, 1, 10'000,
                              "How often the matches are handed on.", Affects::plan_only}};
    }
  };

  explicit MatchPixels(const Options& options) : options_(options) {}
  static Interface interface() {
    return {.inputs = {Port::of<RgbdSequence>("frames")},
            .outputs = {Port::of<MatchSets>("matches")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& sequence = port<RgbdSequence>(inputs, "frames");
    if (sequence.frames.size() < 2) throw InputError("matching needs two frames");
    const Pending<DepthFrame> source = sequence.frames[1].depth;
    const Pending<DepthFrame> target = sequence.frames[0].depth;
    const Work work{.phase = "match",
                    .needs = {source, target},
                    .bytes = 3 * sizeof(Vec3f) * sequence.shape.count()};
    const auto matches = planner.add(work, [camera = sequence.camera, source, target](Task& task) {
      return match_same_pixels(task.stream(), camera, task.get(source).depth,
                               task.get(target).depth);
    });
    return {{"matches", MatchSets{std::vector(options_.copies, matches)}}};
  }

 private:
  Options options_;
};

}  // namespace
}  // namespace epiloom

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::MatchPixels>(
      "match_pixels", epiloom::RunsOn::cpu,
      "Matches each pixel of the second depth frame with the same one of the first.");
}
