#include <fmt/format.h>

#include "epiloom/depth_fusion.hpp"
#include "epiloom/error.hpp"
#include "epiloom/launch.hpp"
#include "epiloom/plugin.hpp"
#include "kernels.hpp"

namespace epiloom::fusion {
namespace {

using Mask = Image<std::uint8_t>;

struct FuseOptions {
  int min_num_pixels = 3;
  double max_reproj_error = 2;
  double max_depth_error = 0.01;
  double max_normal_error = 25;
  int check_num_images = 50;

  static auto fields() {
    using O = FuseOptions;
    return std::tuple{Field{"min_num_pixels", &O::min_num_pixels, 1, 1024,
                            "The fewest views that must agree on a point; each gives one pixel."},
                      Field{"max_reproj_error", &O::max_reproj_error, 0, 1e3,
                            "How far apart two pixels may project, in pixels."},
                      Field{"max_depth_error", &O::max_depth_error, 0, 0.5,
                            "How much their depths may differ, as a fraction."},
                      Field{"max_normal_error", &O::max_normal_error, 0, 89,
                            "How much their normals may differ, in degrees."},
                      Field{"check_num_images", &O::check_num_images, 1, 1024,
                            "The most overlapping views that each view is compared with."}};
  }
};

/// What the items of one reference view take from one view.
struct Member {
  int view;
  Pending<DepthMap> map;
  Pending<Photo> photo;
  Pending<Mask> confirmed;
};

/// One reference view's part of the fusion. The first member is the reference.
struct Group {
  std::shared_ptr<const Model> model;
  FuseOptions options;
  std::vector<Member> members;

  int reference() const { return members.front().view; }

  Work work(const std::string& phase, std::size_t bytes) const {
    Work work{.phase = phase, .name = model->views[reference()].name, .bytes = bytes};
    for (const Member& member : members) {
      work.key.add(member.view).add(model->key_of(member.view));
      work.needs.push_back(member.map);
      if (member.confirmed) work.needs.insert(work.needs.end(), {member.confirmed, member.photo});
    }
    return work;
  }

  /// `held` keeps alive what the result points to.
  Neighbourhood gather(Task& task, std::vector<Record>& held) const {
    const auto hold = [&](auto result) {
      held.push_back(to_record(result));
      return result;
    };
    std::vector<FusedView> views;
    for (const Member& member : members) {
      const DepthMap map = hold(task.get(member.map));
      const Pinhole<double> camera =
          model->camera_of(member.view).pinhole(map.depth.width(), map.depth.height());
      FusedView& view = views.emplace_back(
          FusedView{static_cast<std::uint32_t>(member.view), camera.cast<float>(),
                    Rigid3f::from(model->relative_pose(member.view, reference())), map.depth.view(),
                    map.normals.view()});
      if (!member.confirmed) continue;
      view.confirmed = hold(task.get(member.confirmed)).view();
      view.photo = hold(task.get(member.photo)).view();
    }
    const Array<FusedView> others =
        hold(Array<FusedView>::copy_of(task.stream(), std::span(views).subspan(1)));
    return {views.front(), others.view(), float(options.max_reproj_error),
            float(options.max_depth_error), float(std::cos(radians(options.max_normal_error)))};
  }

  /// Lowered to what the group allows, but a lone view confirms nothing.
  int min_views() const {
    return std::min(options.min_num_pixels, std::max(2, static_cast<int>(members.size())));
  }

  Mask confirm(Task& task) const {
    std::vector<Record> held;
    const Neighbourhood views = gather(task, held);
    Mask confirmed(task.stream(), {views.reference.depth.width, views.reference.depth.height});
    launch(task.stream(), confirmed.shape(), Confirm{views, min_views(), confirmed.writable()});
    return confirmed;
  }

  /// Warns if none of the reference's pixels is confirmed.
  void explain(Task& task, const Neighbourhood& views) const {
    constexpr std::array kTests{"min_num_pixels", "max_depth_error", "max_reproj_error",
                                "max_normal_error"};
    const Image<Rejection> rejections(task.stream(),
                                      {views.reference.depth.width, views.reference.depth.height});
    launch(task.stream(), rejections.shape(), Explain{views, rejections.writable()});
    std::array<std::size_t, int(Rejection::none) + 1> counts{};
    task.read(rejections.buffer(), [&](std::span<const std::byte> bytes) {
      for (const std::byte rejection : bytes) ++counts.at(std::size_t(rejection));
    });
    if (counts.back() > 0) return;
    const auto* const worst = std::max_element(counts.data(), counts.data() + kTests.size());
    task.warn(fmt::format(
        "{} gives no point: {}", model->views[reference()].name,
        *worst == 0 ? "no pixel has depth"
                    : fmt::format("{} rejects most, {} of its {} pixels with depth",
                                  kTests.at(worst - counts.data()), *worst,
                                  rejections.shape().count() - counts[int(Rejection::no_depth)])));
  }

  CloudChunk merge(Task& task) const {
    const Stream& stream = task.stream();
    std::vector<Record> held;
    const Neighbourhood views = gather(task, held);
    const Image<std::uint64_t> claims(stream,
                                      {views.reference.depth.width, views.reference.depth.height});
    launch(stream, claims.shape(), ClaimPoints{views, claims.writable()});
    const std::uint64_t total =
        stream.exclusive_scan({claims.writable().data, claims.shape().count()});
    if (Claim::words(total) > INT_MAX || Claim::points(total) > claims.shape().count()) {
      throw InputError("too many views agree on too many points; lower check_num_images");
    }
    if (total == 0) explain(task, views);

    CloudChunk chunk{{stream, Shape{static_cast<int>(Claim::points(total))}},
                     {stream, Shape{static_cast<int>(Claim::words(total))}}};
    const Rigid3f world_from_reference =
        Rigid3f::from(model->views[reference()].camera_from_world.inverse());
    launch(stream, claims.shape(),
           MakePoints{views, claims.view(), total, world_from_reference.rotation,
                      chunk.points.writable(), chunk.visibility.writable()});
    task.count("points", Claim::points(total));
    return chunk;
  }
};

class FuseDepth final : public DepthFusion {
 public:
  using Options = FuseOptions;

  explicit FuseDepth(const Options& options) : options_(options) {}

  Cloud plan_cloud(Planner& planner, const Scene& scene, const DepthMaps& depth) const override {
    const Model& model = *scene.model;
    std::vector<Group> groups;
    std::vector<Pending<Mask>> confirmed(model.views.size());
    int lowered = 0;
    for (int view = 0; view < model.view_count(); ++view) {
      if (!depth.maps[view]) continue;
      const Group& group = groups.emplace_back(group_of(view, scene, depth));
      lowered += group.min_views() < options_.min_num_pixels ? 1 : 0;
      confirmed[view] = planner.add(group.work("confirm", model.camera_of(view).pixel_count()),
                                    [group](Task& task) { return group.confirm(task); });
    }
    if (lowered > 0) {
      planner.note(
          fmt::format("lowered min_num_pixels for {} views that overlap too few others", lowered));
    }

    Cloud cloud;
    for (Group& group : groups) {
      for (Member& member : group.members) member.confirmed = confirmed[member.view];
      const std::size_t expected_points = model.camera_of(group.reference()).pixel_count() / 4;
      const Pending<CloudChunk> chunk =
          planner.add(group.work("merge", 2 * expected_points * sizeof(CloudPoint)),
                      [group](Task& task) { return group.merge(task); });
      cloud.parts.push_back({model.views[group.reference()].centre(), chunk, expected_points});
    }
    return cloud;
  }

 private:
  Group group_of(int view, const Scene& scene, const DepthMaps& depth) const {
    Group group{scene.model, options_};
    const auto add = [&](int member) {
      if (depth.maps[member] && std::ssize(group.members) <= options_.check_num_images &&
          std::ranges::count(group.members, member, &Member::view) == 0) {
        group.members.push_back({member, depth.maps[member], scene.photos[member]});
      }
    };
    add(view);
    std::ranges::for_each(scene.model->views[view].sources, add);
    std::ranges::for_each(scene.model->views[view].overlapping, add);
    return group;
  }

  Options options_;
};

}  // namespace
}  // namespace epiloom::fusion

EPILOOM_PLUGIN(registrar) {
  registrar.add<epiloom::fusion::FuseDepth>(
      "fuse_depth", epiloom::RunsOn::cpu_and_cuda,
      "Merges the pixels on which several depth maps agree into a cloud.");
}
