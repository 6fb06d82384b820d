#pragma once

#include "epiloom/small_math.hpp"
#include "layout.hpp"

// The state of the camera side on the device, and how groups and images map to each other.

namespace epiloom::bundle {

struct CaptureState {
  Placement<double> placement;
  Vec3d velocity;
};

struct LensState {
  double parameters[16];
  CameraModel model;
  int height;
};

/// An image as the residuals need it.
struct alignas(16) ExactImage {
  Placement<double> placement;
  LensState lens;
  Vec3d velocity;
  double readout_s;
};

/// An image as the radial Jacobians need it, around the local origin.
struct alignas(16) RadialImage {
  float rotation[3][3];
  float centre[3];
  float focal_px, k1, k2;
};

/// A position prior at the present state, under its robust weight.
struct PriorTerm {
  Triangle<3> information{};
  Vector<3> gradient{};
  double cost = 0;

  EPILOOM_HD static PriorTerm of(const PositionPrior& prior, const Vec3d& position) {
    const Vec3d pull = times<double>(prior.information, position - prior.position);
    const auto [loss, slope] =
        Loss{Loss::Kind::huber, prior.huber_width}((position - prior.position).dot(pull));
    PriorTerm term{.cost = loss / 2};
    EPILOOM_FOR(row, 3) {
      term.gradient[row] = float(slope * pull[row]);
      EPILOOM_FOR(column, row + 1)
      term.information(row, column) = float(slope * prior.information(row, column));
    }
    return term;
  }
};

/// From a change of a rig's or a sensor's pose to that of an image's.
struct PoseMap {
  float image_by_group[kPoseSlots][kPoseSlots];
};

/// The numbers that steer an iteration. Kernels write them, and the host reads them.
struct Progress {
  double prior_cost;    ///< Of the centres.
  double cost;          ///< Of all else.
  double point_gain;    ///< What the linear model gains by the points alone,
  double camera_gain;   ///< by the cameras on top of that,
  double camera_slack;  ///< and what the cameras' damping hides of that.
  double residual;      ///< Of the conjugate gradients, in the preconditioner's norm, squared.
  float step, momentum;
  int steps;
  bool is_last_step, is_solved;
  double fine_residual;  ///< The next `residual`, before the coarse level adds to it.

  EPILOOM_HD void take_residual(double next) {
    if (is_solved) return;
    momentum = steps > 0 ? float(next / residual) : 0;
    residual = next;
    is_solved = is_last_step || !(next > 0);
  }
};

/// A `Layout` as kernels see it.
struct Links {
  int image_count, group_count;
  const ImageLinks* images;
  const Index *offsets, *links;
  const std::uint32_t* masks;
  const PoseMap* pose_maps;  ///< By link; null without rigs.

  template <int N>
  EPILOOM_HD Vector<N> mapped(Index link, const Vector<N>& vector, bool to_image) const {
    Vector<N> result = vector;
    if (pose_maps == nullptr || link % kLinksPerImage == kCameraLink) return result;
    const auto& map = pose_maps[link].image_by_group;
    EPILOOM_FOR(row, kPoseSlots) {
      result[row] = 0;
      EPILOOM_FOR(k, kPoseSlots) result[row] += (to_image ? map[row][k] : map[k][row]) * vector[k];
    }
    return result;
  }

  template <int N>
  EPILOOM_HD Vector<N> to_image(int image, const Vector<N>* of_groups) const {
    const ImageLinks joined = images[image];
    Vector<N> sum{};
    EPILOOM_FOR(link, kLinksPerImage) {
      if (joined.groups[link] != kNoGroup)
        sum.add(1, mapped(image * kLinksPerImage + link, of_groups[joined.groups[link]], true));
    }
    return sum;
  }

  /// A whole team calls it.
  template <int N>
  EPILOOM_HD Vector<N> to_group(int thread, int group, const Vector<N>* of_images) const {
    Vector<N> sum{};
    const Index end = offsets[group + 1];
    const std::uint32_t mask = masks[group];
    for (Index i = offsets[group] + thread; i < end; i += Team::kSize)
      sum.add(1, mapped(links[i], of_images[links[i] / kLinksPerImage], false));
    if (end - offsets[group] > 1) sum.sum_over_team();  // Else the first thread has it.
    return sum.masked(mask);
  }
};

struct CameraSide {
  CaptureState* captures;
  Placement<double>* sensors;
  LensState* lenses;
};

/// Derives each image from its capture, sensor and camera, and sums the cost of the centres'
/// priors.
struct PlaceImages {
  CameraSide side;
  const BundleImage* images;
  const ImageLinks* links;
  const PositionPrior* priors;
  Vec3d origin;
  ExactImage* exact;
  RadialImage* radial;
  PriorTerm* prior_terms;  ///< By image, like the others; null without priors.
  PoseMap* pose_maps;
  Progress* progress;

  EPILOOM_HD Sums operator()(int index) const {
    const BundleImage image = images[index];
    const CaptureState capture = side.captures[image.capture];
    const bool has_sensor = image.sensor != BundleImage::kRigOrigin;
    const Placement<double> sensor = has_sensor
                                         ? side.sensors[image.sensor]
                                         : Placement<double>{Mat3d::Identity(), Vec3d::Zero()};
    const Placement<double> placement =
        has_sensor ? capture.placement.carrying(sensor) : capture.placement;
    const LensState lens = side.lenses[image.camera];
    exact[index] = {placement, lens, capture.velocity, image.readout_s};
    RadialImage rounded{.focal_px = float(lens.parameters[0]),
                        .k1 = float(lens.parameters[3]),
                        .k2 = float(lens.parameters[4])};
    EPILOOM_FOR(row, 3) {
      rounded.centre[row] = float(placement.centre[row] - origin[row]);
      EPILOOM_FOR(column, 3)
      rounded.rotation[row][column] = float(placement.from_world(row, column));
    }
    radial[index] = rounded;
    if (pose_maps != nullptr)
      map_poses(capture.placement, sensor, pose_maps + index * kLinksPerImage);
    if (prior_terms == nullptr) return {};
    prior_terms[index] = links[index].prior < 0
                             ? PriorTerm()
                             : PriorTerm::of(priors[links[index].prior], placement.centre);
    return {prior_terms[index].cost};
  }
  EPILOOM_HD void finish(const Sums& sums) const { progress->prior_cost = sums.first; }

  EPILOOM_HD static void map_poses(const Placement<double>& rig, const Placement<double>& sensor,
                                   PoseMap* maps) {
    PoseMap by_rig{};
    PoseMap by_sensor{};
    EPILOOM_FOR(column, 3) {
      const Vec3d swing =
          times<double>(rig.from_world.transpose(), sensor.centre.cross(Vec3d::Unit(column)));
      by_rig.image_by_group[3 + column][3 + column] = by_sensor.image_by_group[column][column] = 1;
      EPILOOM_FOR(row, 3) {
        by_rig.image_by_group[row][column] = float(sensor.from_world(row, column));
        by_rig.image_by_group[3 + row][column] = float(swing[row]);
        // NOLINTNEXTLINE(readability-suspicious-call-argument): transposed.
        by_sensor.image_by_group[3 + row][3 + column] = float(rig.from_world(column, row));
      }
    }
    maps[kCaptureLink] = by_rig;
    maps[kSensorLink] = by_sensor;
  }
};

/// Adds the groups' steps to the camera side. Item i is the capture, sensor, camera and group i.
template <int N>
struct MoveCameras {
  CameraSide from, to;
  int capture_count, sensor_count, camera_count, group_count;
  const int *capture_groups, *sensor_groups;
  const CameraSlots* cameras;
  bool has_velocities;
  const Vector<N>*steps, *damping;
  Progress* progress;

  EPILOOM_HD Sums operator()(int i) const {
    if (i < capture_count) {
      const Vector<N> step = step_of(capture_groups[i]);
      to.captures[i] = {moved(from.captures[i].placement, step), from.captures[i].velocity};
      if (has_velocities) to.captures[i].velocity += Vec3d(step[N - 3], step[N - 2], step[N - 1]);
    }
    if (i < sensor_count) to.sensors[i] = moved(from.sensors[i], step_of(sensor_groups[i]));
    if (i < camera_count) {
      to.lenses[i] = from.lenses[i];
      for (int slot = 0; slot < min(N - kPoseSlots, 16) && cameras[i].group != kNoGroup; ++slot) {
        const int parameter = cameras[i].parameters[slot];  // NOLINT(bugprone-signed-char-misuse)
        if (parameter >= 0)
          to.lenses[i].parameters[parameter] += steps[cameras[i].group][kPoseSlots + slot];
      }
    }
    Sums slack;
    if (i < group_count)
      EPILOOM_FOR(slot, N) slack.first += 0.5 * damping[i][slot] * square(double(steps[i][slot]));
    return slack;
  }
  EPILOOM_HD void finish(const Sums& sums) const { progress->camera_slack = sums.first; }

  EPILOOM_HD Vector<N> step_of(int group) const {
    return group == kNoGroup ? Vector<N>{} : steps[group];
  }

  /// Turned about its own centre, by Cayley's formula.
  EPILOOM_HD static Placement<double> moved(Placement<double> placement, const Vector<N>& step) {
    const Vec3d half(0.5 * step[0], 0.5 * step[1], 0.5 * step[2]);
    EPILOOM_FOR(column, 3) {
      const Vec3d across = half.cross(Vec3d(placement.from_world.col(column)));
      placement.from_world.col(column) +=
          2 / (1 + half.squaredNorm()) * (across + half.cross(across));
    }
    placement.centre += Vec3d(step[3], step[4], step[5]);
    return placement;
  }
};

}  // namespace epiloom::bundle
