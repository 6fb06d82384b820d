#include "layout.hpp"

#include <bit>

namespace epiloom::bundle {
namespace {

constexpr std::uint32_t kPoseMask = (1U << kPoseSlots) - 1;
constexpr unsigned kRadialParameters = 0b11001;  // f, k1 and k2.

bool any_velocity(const SolverTask& task) {
  return std::ranges::count(task.unknowns.velocities, 0) < std::ssize(task.unknowns.velocities);
}

/// Fills in the slots' parameters, and returns their mask.
std::uint32_t assign_slots(unsigned free, bool is_radial, CameraSlots& camera) {
  std::ranges::fill(camera.parameters, -1);
  std::uint32_t mask = 0;
  unsigned offered = is_radial ? kRadialParameters : free;
  for (int slot = 0; offered != 0; ++slot, offered &= offered - 1) {
    const int parameter = std::countr_zero(offered);
    if ((free >> parameter & 1U) == 0) continue;
    camera.parameters[slot] = static_cast<std::int8_t>(parameter);
    mask |= 1U << (kPoseSlots + slot);
  }
  return mask;
}

std::vector<std::uint32_t> capture_masks(const SolverTask& task, int slots) {
  std::vector<std::uint32_t> masks;
  for (std::size_t i = 0; i < task.unknowns.poses.size(); ++i) {
    masks.push_back((task.unknowns.poses[i] != 0 ? kPoseMask : 0) |
                    (task.unknowns.velocities[i] != 0 ? 7U << (slots - 3) : 0));
  }
  for (const PositionPrior& prior : task.problem.centre_priors) {
    for (int axis = 0; axis < 3; ++axis) {
      if (prior.held[axis]) masks[task.problem.images[prior.index].capture] &= ~(8U << axis);
    }
  }
  return masks;
}

}  // namespace

bool Layout::is_radial(const SolverTask& task) {
  return std::ranges::all_of(
             task.problem.images,
             [&](const BundleImage& image) {
               using enum CameraModel;
               const CameraModel model = task.problem.start.cameras[image.camera].model;
               return (model == simple_pinhole || model == simple_radial || model == radial) &&
                      image.readout_s == 0 &&
                      (task.unknowns.intrinsics[image.camera] & ~kRadialParameters) == 0;
             }) &&
         !any_velocity(task);
}

int Layout::slots_needed(const SolverTask& task) {
  int intrinsics = 0;
  for (const std::uint16_t free : task.unknowns.intrinsics)
    intrinsics = max(intrinsics, std::popcount(free));
  return kPoseSlots + intrinsics + (any_velocity(task) ? 3 : 0);
}

Layout::Layout(const SolverTask& task, int slots)
    : has_velocities(any_velocity(task)), cameras(task.unknowns.intrinsics.size()) {
  const BundleProblem& problem = task.problem;
  std::vector<std::uint32_t> of_captures = capture_masks(task, slots);
  std::vector<int> camera_uses(cameras.size());
  std::vector<int> capture_uses(of_captures.size());
  for (const BundleImage& image : problem.images) {
    ++camera_uses[image.camera];
    ++capture_uses[image.capture];
  }
  std::vector<std::uint32_t> of_cameras;
  for (std::size_t i = 0; i < cameras.size(); ++i)
    of_cameras.push_back(
        assign_slots(task.unknowns.intrinsics[i], slots == kRadialSlots, cameras[i]));

  capture_groups.assign(of_captures.size(), kNoGroup);
  sensor_groups.assign(task.unknowns.sensors.size(), kNoGroup);
  const auto join = [&](int& group, std::uint32_t mask) {
    if (group == kNoGroup && mask != 0) {
      group = group_count();
      masks.push_back(mask);
    }
    return group;
  };
  for (const BundleImage& image : problem.images) {
    // A camera of its own joins the capture's group, so the preconditioner sees focal length trade
    // against distance.
    const bool owns_camera = camera_uses[image.camera] == 1 && capture_uses[image.capture] == 1;
    const bool has_sensor = image.sensor != BundleImage::kRigOrigin;
    ImageLinks& joined = images.emplace_back();
    joined.groups[kCaptureLink] =
        join(capture_groups[image.capture],
             of_captures[image.capture] | (owns_camera ? of_cameras[image.camera] : 0));
    joined.groups[kSensorLink] =
        has_sensor ? join(sensor_groups[image.sensor],
                          task.unknowns.sensors[image.sensor] != 0 ? kPoseMask : 0)
                   : kNoGroup;
    joined.groups[kCameraLink] =
        owns_camera ? kNoGroup : join(cameras[image.camera].group, of_cameras[image.camera]);
    if (owns_camera) cameras[image.camera].group = joined.groups[kCaptureLink];
    has_rigs |= has_sensor;
  }
  for (int i = 0; i < std::ssize(problem.centre_priors); ++i)
    images[problem.centre_priors[i].index].prior = i;

  const auto group_of = [&](Index link) {
    return images[link / kLinksPerImage].groups[link % kLinksPerImage];
  };
  link_offsets.resize(masks.size() + 1);
  for (Index link = 0; link < images.size() * kLinksPerImage; ++link) {
    if (group_of(link) == kNoGroup) continue;
    links.push_back(link);
    ++link_offsets[group_of(link) + 1];
  }
  std::ranges::stable_sort(links, {}, group_of);
  std::partial_sum(link_offsets.begin(), link_offsets.end(), link_offsets.begin());
}

int Layout::unknown_count() const {
  return std::accumulate(masks.begin(), masks.end(), 0,
                         [](int sum, std::uint32_t mask) { return sum + std::popcount(mask); });
}

}  // namespace epiloom::bundle
