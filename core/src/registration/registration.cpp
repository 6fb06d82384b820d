#include "epiloom/registration.hpp"

#include <fmt/format.h>

#include "../placement.hpp"
#include "epiloom/transform_text.hpp"
#include "fit_causes.hpp"

namespace epiloom {
namespace {

void check_cloud(const PointCloud& cloud, const char* role) {
  if (cloud.points.empty()) throw InputError(fmt::format("the {} has no points", role));
  if (!cloud.origin.allFinite())
    throw InputError(fmt::format("the {}'s origin is not finite", role));
  if (!cloud.normals.empty() && cloud.normals.shape() != cloud.points.shape()) {
    throw InputError(fmt::format("the {} has {} points, and {} normals that are not in step", role,
                                 cloud.points.shape().count(), cloud.normals.shape().count()));
  }
}

PointCloud cloud_of(Task& task, const PointSet& set) {
  const PointData data = task.get(set.data);
  return {set.origin, data.points, data.normals};
}

/// On the host and in doubles. `motion` is between the origins.
PointData moved_points(const Device& device, const PointData& data, const Rigid3d& motion) {
  const Stream cpu(device, Backend::cpu);
  const Mat3d rotation = motion.rotation.toRotationMatrix();
  const auto moved = [&](const Array<Vec3f>& from, const Vec3d& shift) {
    Array<Vec3f> to(cpu, from.shape());
    std::ranges::transform(from.values(), to.writable().data, [&](const Vec3f& vector) -> Vec3f {
      return (rotation * vector.cast<double>() + shift).cast<float>();
    });
    return to;
  };
  return {moved(data.points, motion.translation), moved(data.normals, Vec3d::Zero()), data.colors};
}

void report_alignment(Task& task, const CloudAlignment& found) {
  const bool converged = found.status == FitStatus::converged;
  task.count("converged", converged ? 1 : 0);
  task.count("fitness", found.fitness);
  task.count("rms", found.rms);
  task.count("constraint", found.constraint);
  task.count("iterations", found.iterations);
  task.count("voxel_size", found.voxel_size);
  task.count("max_distance", found.max_distance);
  if (found.estimated_normals) {
    task.note(fmt::format(
        "the target has no normals; estimated them from neighbours, at a voxel size of {:.3g}",
        found.voxel_size));
  }
  if (converged) return;
  task.warn(fmt::format(
      "the alignment is not a good fit ({}): {}; {:.0f}% of the source's points are inliers{}",
      to_string(found.status), cause_of(found.status), 100 * found.fitness,
      found.status == FitStatus::degenerate ? "" : ". The option initial gives a closer start"));
}

}  // namespace

CloudAlignment Registration::run(const Stream& stream, const PointCloud& source,
                                 const PointCloud& target, const Rigid3d& initial) const {
  check_cloud(source, "source");
  check_cloud(target, "target");
  if (!(std::abs(initial.rotation.norm() - 1) < 1e-6) || !initial.translation.allFinite()) {
    throw InputError("the initial transform needs a unit quaternion and a finite translation");
  }
  const std::array arrays{source.points, source.normals, target.points, target.normals};
  return on_backend_of(*this, stream, arrays, [&](const Stream& own, const auto& placed) {
    return align(own, {source.origin, placed[0], placed[1]}, {target.origin, placed[2], placed[3]},
                 initial);
  });
}

Ports Registration::plan(Planner& planner, const Ports& inputs) const {
  const auto& source = port<PointSet>(inputs, "source");
  const auto& target = port<PointSet>(inputs, "target");
  Work aligning{.phase = "align",
                .needs = {source.data, target.data},
                .key = Key().add_each(source.origin).add_each(target.origin),
                .checkpoint = true};
  Rigid3d initial;
  if (const std::string& path = options_.initial; !path.empty()) {
    aligning.key.add(planner.inspect(path));
    initial = with_context(path, [&] { return parse_transform(read_file(path), source.origin); });
  }
  const auto result = planner.add(aligning, [this, source, target, initial](Task& task) {
    return Held<CloudAlignment>::of(
        task, run(task.stream(), cloud_of(task, source), cloud_of(task, target), initial));
  });
  planner.add_measurement(
      {.phase = "report", .needs = {result}, .effort = 0.1},
      [result](Task& task) { report_alignment(task, task.get_in_place(result).value()); });

  const Work moving{.phase = "move",
                    .needs = {source.data, result},
                    .bytes = source.expected_bytes,
                    .effort = 0.1,
                    .only_checks = true};
  const auto aligned = planner.add(moving, [source, origin = target.origin, result](Task& task) {
    const Rigid3d pose = task.get_in_place(result).value().target_from_source;
    return moved_points(task.stream().device(),
                        from_record<PointData>(task.get_record(source.data, Memory::host)),
                        {pose.rotation, pose * source.origin - origin});
  });
  return {{"alignment", PendingAlignment{result}},
          {"aligned", PointSet{target.origin, aligned, source.expected_bytes}}};
}

}  // namespace epiloom
