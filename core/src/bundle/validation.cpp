#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "epiloom/error.hpp"
#include "shares.hpp"
#include "steps.hpp"

namespace epiloom::adjusting {
namespace {

constexpr const char* kNotFinite = "a number is not finite";

/// A member of the problem, as messages name it.
struct Member {
  const char* kind;
  std::size_t index;

  [[noreturn, gnu::cold]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{} {}: {}", kind, index, cause));
  }
  void require(bool condition, const char* cause) const {
    if (!condition) refuse(cause);
  }
  void require_index(const char* target, std::int64_t value, std::size_t count) const {
    if (static_cast<std::size_t>(value) < count) return;
    refuse(fmt::format("it names {} {}, but there are {}", target, value, count));
  }
  void require_pose(const Rigid3d& pose) const {
    require(pose.rotation.coeffs().allFinite() && pose.translation.allFinite(), kNotFinite);
    require(std::abs(pose.rotation.squaredNorm() - 1) < 1e-6, "its quaternion is not of length 1");
  }
};

template <class List, class Check>
void check_each(const char* kind, const List& list, const Check& check) {
  for (std::size_t i = 0; i < list.size(); ++i) check(Member{kind, i}, list[i]);
}

void check_sizes(const BundleProblem& problem) {
  if (problem.observations.empty()) throw InputError("the problem has no observations");
  if (std::max(problem.observations.size(), problem.start.points.size()) > INT32_MAX) {
    throw InputError("the problem has over 2,147,483,647 observations or points");
  }
  const auto check = [](const char* name, const auto& list, const auto& described) {
    if (list.empty() || list.size() == described.size()) return;
    throw InputError(fmt::format("{} has {} entries; it needs {}, or none", name, list.size(),
                                 described.size()));
  };
  check("weights", problem.weights, problem.observations);
  check("huber_widths", problem.huber_widths, problem.observations);
  check("freedom.cameras", problem.freedom.cameras, problem.start.cameras);
  check("freedom.sensors", problem.freedom.sensors, problem.start.sensors_from_rigs);
  check("freedom.poses", problem.freedom.poses, problem.start.captures);
  check("freedom.velocities", problem.freedom.velocities, problem.start.captures);
  check("freedom.points", problem.freedom.points, problem.start.points);
}

void check_images(const BundleProblem& problem) {
  const BundleState& state = problem.start;
  check_each("camera", state.cameras, [](const Member& member, const Camera& camera) {
    member.require_index("model", static_cast<int>(camera.model), camera_models().size());
    for (const double value : camera.parameters) member.require(std::isfinite(value), kNotFinite);
  });
  check_each("sensor", state.sensors_from_rigs,
             [](const Member& member, const Rigid3d& pose) { member.require_pose(pose); });
  check_each("capture", state.captures, [](const Member& member, const Capture& capture) {
    member.require_pose(capture.rig_from_world);
    member.require(capture.velocity.allFinite(), kNotFinite);
  });
  check_each("image", problem.images, [&](const Member& member, const BundleImage& image) {
    member.require_index("camera", image.camera, state.cameras.size());
    member.require_index("capture", image.capture, state.captures.size());
    if (image.sensor != BundleImage::kRigOrigin) {
      member.require_index("sensor", image.sensor, state.sensors_from_rigs.size());
    }
    member.require(std::isfinite(image.readout_s), kNotFinite);
    member.require(image.readout_s == 0 || state.cameras[image.camera].height > 0,
                   "a rolling shutter needs its camera's height");
  });
}

void check_prior(const Member& member, const PositionPrior& prior) {
  member.require(prior.position.allFinite() && prior.information.allFinite(), kNotFinite);
  member.require(prior.huber_width > 0, "its Huber width is not positive");
  const double slack = 1e-7 * prior.information.norm();  // The closed form loses half the digits.
  const Vec3d eigenvalues = Eigen::SelfAdjointEigenSolver<Mat3d>()
                                .computeDirect(prior.information, Eigen::EigenvaluesOnly)
                                .eigenvalues();
  member.require((prior.information - prior.information.transpose()).norm() <= slack &&
                     eigenvalues.minCoeff() >= -slack,
                 "its information matrix is not symmetric and positive semi-definite");
}

void check_survey(const BundleProblem& problem) {
  const auto claim = [](const Member& member, const char* kind, int index,
                        std::vector<bool>& taken) {
    member.require_index(kind, index, taken.size());
    if (taken[index]) member.refuse(fmt::format("{} {} has a position already", kind, index));
    taken[index] = true;
  };
  constexpr std::array<bool, 3> kNoAxis{};
  std::vector<bool> images(problem.images.size());
  std::vector<bool> held_captures(problem.start.captures.size());
  check_each("centre prior", problem.centre_priors,
             [&](const Member& member, const PositionPrior& prior) {
               claim(member, "image", prior.index, images);
               check_prior(member, prior);
               if (prior.held == kNoAxis) return;
               const BundleImage& image = problem.images[prior.index];
               member.require(image.sensor == BundleImage::kRigOrigin,
                              "only an image at its rig's origin can hold an axis");
               claim(member, "capture", image.capture, held_captures);
             });
  if (problem.control_points.empty() && problem.check_points.empty()) return;
  std::vector<bool> points(problem.start.points.size());
  check_each("control point", problem.control_points,
             [&](const Member& member, const PositionPrior& prior) {
               claim(member, "point", prior.index, points);
               check_prior(member, prior);
               member.require(prior.held == kNoAxis, "it cannot hold an axis; fix the point");
             });
  check_each("check point", problem.check_points,
             [&](const Member& member, const CheckPoint& check) {
               claim(member, "point", check.point, points);
               member.require(check.position.allFinite(), kNotFinite);
             });
}

Counts check_share(const BundleProblem& problem, const Share& share) {
  const std::span<const Vec3d> points = problem.start.points;
  share.for_each(points, [&](std::size_t i) {
    Member{"point", i}.require(std::isfinite(points[i].sum()), kNotFinite);
  });
  const std::span<const Observation> observations = problem.observations;
  Counts counts(problem.images.size());
  share.for_each(observations, [&](std::size_t i) {
    const Observation& seen = observations[i];
    if (seen.image >= counts.size() || seen.point >= points.size() ||
        !std::isfinite(seen.x_px + seen.y_px)) [[unlikely]] {
      const Member member{"observation", i};
      member.require_index("image", seen.image, counts.size());
      member.require_index("point", seen.point, points.size());
      member.refuse(kNotFinite);
    }
    ++counts[seen.image];
  });
  share.for_each(problem.weights, [&](std::size_t i) {
    const float weight = problem.weights[i];
    Member{"observation", i}.require(weight >= 0 && std::isfinite(weight),
                                     "its weight is negative or not finite");
    if (weight == 0) --counts[observations[i].image];
  });
  share.for_each(problem.huber_widths, [&](std::size_t i) {
    Member{"observation", i}.require(problem.huber_widths[i] > 0,
                                     "its Huber width is not positive");
  });
  return counts;
}

}  // namespace

Counts validate(const Device& device, const BundleProblem& problem) {
  check_sizes(problem);
  check_images(problem);
  check_survey(problem);

  const int shares = share_count(problem.observations.size());
  std::vector<Counts> counts(shares);
  std::vector<std::string> faults(shares);  // Kept, so that the threads do not decide which shows.
  for_each_share(device, shares, [&](const Share& share) {
    try {
      counts[share.index] = check_share(problem, share);
    } catch (const InputError& error) {
      faults[share.index] = error.what();
    }
  });
  Counts total(problem.images.size());
  for (int share = 0; share < shares; ++share) {
    if (!faults[share].empty()) throw InputError(faults[share]);
    std::ranges::transform(total, counts[share], total.begin(), std::plus());
  }
  return total;
}

}  // namespace epiloom::adjusting
