#include "blocks.hpp"

namespace epiloom::reference {
namespace {

using Values = std::array<double, slot::kCount>;

void put_pose(const Rigid3d& pose, double* values) {
  const Eigen::AngleAxisd turn(pose.rotation);
  Vec3d::Map(values) = turn.angle() * turn.axis();
  Vec3d::Map(values + 3) = pose.inverse().translation;
}

Rigid3d get_pose(const double* values) {
  const Vec3d turn(values);
  return to_pose({Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix(), Vec3d(values + 3)});
}

ImageParameters describe(const BundleState& state, const BundleImage& image) {
  const Camera& camera = state.cameras[image.camera];
  ImageParameters described{camera.model, camera.height, image.readout_s,
                            image.sensor != BundleImage::kRigOrigin};
  Values& start = described.start;
  put_pose(state.captures[image.capture].rig_from_world, &start[slot::kPose]);
  Vec3d::Map(&start[slot::kVelocity]) = state.captures[image.capture].velocity;
  if (described.has_sensor) put_pose(state.sensors_from_rigs[image.sensor], &start[slot::kSensor]);
  std::ranges::copy(camera.parameters, &start[slot::kIntrinsics]);
  return described;
}

/// Adds the slots that have a bit, counted from `first`, unless the block has them.
void add_slots(Block& block, const Values& start, int first, unsigned bits) {
  for (int index = first; bits != 0; ++index, bits >>= 1U) {
    if ((bits & 1U) == 0 || std::ranges::count(block.slots, index) > 0) continue;
    block.values[block.slots.size()] = start[index];
    block.slots.push_back(index);
  }
}

std::vector<unsigned> free_pose_bits(const SolverTask& task) {
  std::vector<unsigned> bits;
  for (const std::uint8_t is_free : task.unknowns.poses) bits.push_back(is_free ? 0b111'111 : 0);
  for (const PositionPrior& prior : task.problem.centre_priors) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!prior.held[axis]) continue;
      bits[task.problem.images[prior.index].capture] &= ~(1U << (slot::kCentre + axis));
    }
  }
  return bits;
}

}  // namespace

Blocks::Blocks(const SolverTask& task)
    : problem_(task.problem),
      all_(problem_.start.captures.size() + problem_.start.sensors_from_rigs.size() +
           problem_.start.cameras.size()),
      captures_(all_.begin(), problem_.start.captures.size()),
      sensors_(captures_.end(), problem_.start.sensors_from_rigs.size()),
      cameras_(sensors_.end(), problem_.start.cameras.size()) {
  const Unknowns& unknowns = task.unknowns;
  const std::vector<unsigned> pose_bits = free_pose_bits(task);
  std::vector<int> images_of_camera(cameras_.size());
  std::vector<int> images_of_capture(captures_.size());
  for (const BundleImage& image : problem_.images) {
    ++images_of_camera[image.camera];
    ++images_of_capture[image.capture];
  }

  for (const BundleImage& image : problem_.images) {
    ImageParameters& described = images_.emplace_back(describe(problem_.start, image));
    const Values& start = described.start;
    Block& capture = captures_[image.capture];
    Block& camera = cameras_[image.camera];
    const bool is_own =
        images_of_camera[image.camera] == 1 && images_of_capture[image.capture] == 1;
    add_slots(capture, start, slot::kPose, pose_bits[image.capture]);
    add_slots(capture, start, slot::kVelocity, unknowns.velocities[image.capture] ? 0b111 : 0);
    add_slots(is_own ? capture : camera, start, slot::kIntrinsics,
              unknowns.intrinsics[image.camera]);
    described.blocks = {&capture, &camera};
    if (described.has_sensor && unknowns.sensors[image.sensor]) {
      add_slots(sensors_[image.sensor], start, slot::kSensor, 0b111'111);
      described.blocks.push_back(&sensors_[image.sensor]);
    }
    std::erase_if(described.blocks, [](const Block* block) { return block->slots.empty(); });
    for (const Block* block : described.blocks) described.unknown_count += std::ssize(block->slots);
  }
}

void Blocks::store(BundleState& state) const {
  for (std::size_t i = 0; i < images_.size(); ++i) {
    Values values = images_[i].start;
    for (const Block* block : images_[i].blocks) {
      for (std::size_t k = 0; k < block->slots.size(); ++k)
        values[block->slots[k]] = block->values[k];
    }
    const BundleImage& image = problem_.images[i];
    state.captures[image.capture] = {get_pose(&values[slot::kPose]),
                                     Vec3d(&values[slot::kVelocity])};
    if (images_[i].has_sensor)
      state.sensors_from_rigs[image.sensor] = get_pose(&values[slot::kSensor]);
    auto& intrinsics = state.cameras[image.camera].parameters;
    std::copy_n(&values[slot::kIntrinsics], intrinsics.size(), intrinsics.begin());
  }
}

}  // namespace epiloom::reference
