#include <Eigen/Cholesky>

#include "epiloom/registration.hpp"
#include "scenes/poses.hpp"
#include "scenes/room.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

const Rigid3d kMotion = pose_of(6, {1, -2, 0.5}, {0.12, -0.05, 0.1});

std::vector<Vec3f> points_of(const Room& room, int count, unsigned seed, const Rigid3d& pose = {},
                             double noise = 0.002) {
  std::vector<Vec3f> points;
  for (const SurfacePoint& point : room.surface_points(count, {noise, seed}))
    points.emplace_back((pose * point.position).cast<float>());
  return points;
}

CloudAlignment align_points(const Device& device, const std::vector<Vec3f>& source,
                            const std::vector<Vec3f>& target, const Json& options = Json::object(),
                            const Rigid3d& initial = {}) {
  const Stream host;
  return registry()
      .create_as<Registration>("icp", options)
      ->run(Stream(device), {.points = Array<Vec3f>::copy_of(host, source)},
            {.points = Array<Vec3f>::copy_of(host, target)}, initial);
}

struct RoomClouds {
  Room room;
  std::vector<Vec3f> source = points_of(room, 20'001, 1, kMotion.inverse());
  std::vector<Vec3f> target = points_of(room, 23'007, 2);
};

}  // namespace

BACKEND_TEST_CASE("icp finds the motion by each method, and the same bits each time", "[icp]") {
  const RoomClouds clouds;
  // Points lie 5 cm apart with 2 mm of noise; only matching points feels their spacing.
  const auto [options, tolerance] =
      GENERATE(table<Json, double>({{Json::object(), 1e-3},
                                    {{{"method", "gicp"}}, 1e-3},
                                    {{{"method", "point_to_point"}}, 1e-2},
                                    {{{"refine", false}}, 2e-3},
                                    {{{"voxel_size", 0}}, 1e-3},
                                    {{{"voxel_size", 0.07}}, 1e-3}}));
  CAPTURE(options);
  const CloudAlignment fit = align_points(device, clouds.source, clouds.target, options);
  CHECK(fit.status == FitStatus::converged);
  CHECK(distance_between(fit.target_from_source, kMotion) < tolerance);
  CHECK(fit.fitness > 0.9);
  CHECK(fit.rms < 0.01);
  CHECK(fit.voxel_size == Approx(options.value("voxel_size", fit.voxel_size)));
  const CloudAlignment again = align_points(device, clouds.source, clouds.target, options);
  CHECK(again.target_from_source.translation == fit.target_from_source.translation);
  CHECK(again.information == fit.information);
}

CUDA_TEST_CASE("icp chooses the CPU's scales, and ends where it does", "[icp]") {
  const RoomClouds clouds;
  const CloudAlignment on_gpu = align_points(device, clouds.source, clouds.target);
  const CloudAlignment on_cpu = align_points(cpu_device(), clouds.source, clouds.target);
  CHECK(on_gpu.voxel_size > 0);
  CHECK(on_gpu.voxel_size == on_cpu.voxel_size);
  // Rounding can change a match, or the last iteration.
  CHECK(distance_between(on_gpu.target_from_source, on_cpu.target_from_source) < 1e-4);
}

BACKEND_TEST_CASE("icp works in any unit", "[icp]") {
  const float unit = GENERATE(1e-4F, 1e3F);
  RoomClouds clouds;
  for (Vec3f& point : clouds.source) point *= unit;
  for (Vec3f& point : clouds.target) point *= unit;
  CloudAlignment fit = align_points(device, clouds.source, clouds.target);
  fit.target_from_source.translation /= unit;
  CHECK(fit.status == FitStatus::converged);
  CHECK(distance_between(fit.target_from_source, kMotion) < 1e-3);
}

BACKEND_TEST_CASE("icp copes with partial overlap, holes, stray points and repeats", "[icp]") {
  RoomClouds clouds;
  std::erase_if(clouds.source, [](const Vec3f& point) { return point.x() > 1; });
  std::erase_if(clouds.target, [](const Vec3f& point) { return point.z() < 0; });
  for (std::vector<Vec3f>* cloud : {&clouds.source, &clouds.target}) {
    for (std::size_t i = 0; i < cloud->size(); i += 7)
      (*cloud)[i].x() = i % 2 == 0 ? NAN : INFINITY;
    for (std::size_t i = 1; i < cloud->size(); i += 500)
      (*cloud)[i] *= std::pow(3.F, float(i % 70));
    cloud->insert(cloud->end(), 9000, Vec3f::Zero());
  }
  const CloudAlignment fit = align_points(device, clouds.source, clouds.target);
  CHECK(fit.status == FitStatus::converged);
  CHECK(distance_between(fit.target_from_source, kMotion) < 2e-3);
}

BACKEND_TEST_CASE("icp aligns a sparse cloud with a dense one, either way", "[icp]") {
  const Room room;
  const auto sparse = points_of(room, 900, 1, kMotion.inverse());
  const auto dense = points_of(room, 40'000, 2);
  const CloudAlignment forward = align_points(device, sparse, dense);
  CHECK(forward.status == FitStatus::converged);
  CHECK(distance_between(forward.target_from_source, kMotion) < 2e-3);
  // The sparse cloud's normals span half a metre.
  CHECK(distance_between(align_points(device, dense, sparse).target_from_source,
                         kMotion.inverse()) < 3e-2);
}

BACKEND_TEST_CASE("icp reports geometry that does not fix the pose, however noisy", "[icp]") {
  const Room room(GENERATE(RoomKind::plane, RoomKind::corridor));
  const double noise = GENERATE(0.0, 0.002, 0.02);
  const Json options{{"method", GENERATE("point_to_plane", "point_to_point", "gicp")}};
  CAPTURE(noise, options);
  const CloudAlignment fit = align_points(device, points_of(room, 9000, 1, kMotion, noise),
                                          points_of(room, 9000, 2, {}, noise), options);
  CHECK(fit.status == FitStatus::degenerate);
}

BACKEND_TEST_CASE("icp reports clouds that do not meet or do not agree", "[icp]") {
  const RoomClouds clouds;
  for (const double distance : {8.0, 1e4}) {
    CHECK(align_points(device, clouds.source, clouds.target, Json::object(),
                       pose_of(0, Vec3d::UnitX(), {distance, 0, 0}))
              .status == FitStatus::too_little_overlap);
  }
  std::vector<Vec3f> ball = clouds.source;
  for (Vec3f& point : ball) point = Vec3f(0, 0, 1) + 1.3F * (point - Vec3f(0, 0, 1)).normalized();
  CHECK(align_points(device, ball, clouds.target).status != FitStatus::converged);
  CHECK(align_points(device, clouds.source, clouds.target,
                     {{"max_iterations", 1}, {"max_distance", 0.1}})
            .status != FitStatus::converged);
}

BACKEND_TEST_CASE("icp takes clouds of a few points, and calls none a fit", "[icp]") {
  const Room room;
  for (const int count : {1, 2, 3, 8, 9, 11}) {
    const CloudAlignment fit =
        align_points(device, points_of(room, count, 1), points_of(room, count, 2));
    CHECK(fit.status != FitStatus::converged);
    CHECK(fit.target_from_source.translation.allFinite());
  }
  CHECK_THAT(REFUSAL(align_points(device, {Vec3f::Constant(NAN)}, points_of(room, 9, 2))),
             Has("source has no finite point"));
  CHECK_THAT(REFUSAL(align_points(device, points_of(room, 99, 1), points_of(room, 99, 2),
                                  {{"voxel_size", 1e-9}})),
             Has("too small"));
}

TEST_CASE("icp's information matrix tells the size of its errors", "[icp]") {
  const Room room;
  constexpr int kTrials = 8;
  double mean_square = 0;
  for (unsigned trial = 0; trial < kTrials; ++trial) {
    const CloudAlignment fit =
        align_points(cpu_device(), points_of(room, 3000, 2 * trial, kMotion.inverse(), 0.005),
                     points_of(room, 30'000, 2 * trial + 1, {}, 0.005));
    const Rigid3d error = kMotion * fit.target_from_source.inverse();
    Eigen::Matrix<double, 6, 1> motion;
    motion << 2 * error.rotation.vec(), error * fit.pivot - fit.pivot;
    mean_square += motion.dot(fit.information * motion) / (6 * kTrials);
  }
  // It would be 1 if the errors of all matches were independent.
  CHECK(mean_square > 0.3);
  CHECK(mean_square < 5);
}

}  // namespace epiloom::test
