#include "bundle/jacobians.hpp"
#include "epiloom/random.hpp"
#include "support/bundle.hpp"
#include "support/property.hpp"

namespace epiloom::test {
namespace {

using bundle::ExactImage;

ExactImage any_image(const Camera& camera, double readout_s) {
  ExactImage image{to_placement(any_pose(3)),
                   {.model = camera.model, .height = camera.height},
                   any_vector(5),
                   readout_s};
  std::ranges::copy(camera.parameters, image.lens.parameters);
  return image;
}

Vec3d any_point_before(const ExactImage& image) {
  return image.placement.centre +
         image.placement.from_world.transpose() * (Vec3d(0, 0, 4) + any_vector(1.5));
}

/// Compares each column with central differences of the residual in doubles. After the pose, the
/// slots are these `parameters`, and the last three may be the velocity.
template <class Jacobians, int N>
void check_columns(const bundle::Jacobian<N>& jacobian, const ExactImage& image, const Vec3d& point,
                   bundle::Pixel pixel, const std::vector<int>& parameters) {
  constexpr double kStep = 1e-6;
  for (int slot = 0; slot < N; ++slot) {
    const auto residual = [&](double step) {
      ExactImage moved = image;
      if (slot < 3) {
        moved.placement.from_world =
            Eigen::AngleAxisd(step, Vec3d::Unit(slot)) * image.placement.from_world;
      } else if (slot < 6) {
        moved.placement.centre[slot - 3] += step;
      } else if (slot - 6 < std::ssize(parameters)) {
        moved.lens.parameters[parameters[slot - 6]] += step;
      } else if (slot >= N - 3) {
        moved.velocity[slot - (N - 3)] += step;
      }
      return Jacobians::residual(moved, point, pixel);
    };
    const Vec2d expected = (residual(kStep) - residual(-kStep)) / (2 * kStep);
    const Vec2d found(jacobian.rows[0][slot], jacobian.rows[1][slot]);
    RC_ASSERT((found - expected).norm() <
              1e-3 * expected.norm() + 2e-3);  // Floats, at pixels of 1000.
  }
}

/// Strips of downward photos over gentle hills, bent at the start. Each image may have its own
/// camera.
BundleProblem bent_survey(bool shares_camera) {
  constexpr int kStrips = 6;
  constexpr int kPerStrip = 50;
  Random random(1);
  BundleProblem problem;
  BundleState& state = problem.start;
  const auto bend = [](const Vec3d& at) -> Vec3d {
    return at + Vec3d(0, 0, 0.1 * std::sin(at.x() / 8));
  };
  const Camera camera = typical_camera(CameraModel::radial);
  std::vector<Vec3d> centres;
  for (int i = 0; i < kStrips * kPerStrip; ++i) {
    centres.emplace_back(i % kPerStrip, i / kPerStrip, 0.3 * random.uniform() - 4);
    state.captures.push_back({{.translation = -bend(centres.back())}});
    if (i == 0 || !shares_camera) state.cameras.push_back(camera);
    problem.images.push_back({shares_camera ? 0 : i, i});
  }
  for (std::uint32_t point = 0; point < 6000; ++point) {
    const Vec3d position{kPerStrip * random.uniform() - 0.5, kStrips * random.uniform() - 0.5,
                         random.signed_uniform()};
    state.points.push_back(bend(position));
    for (std::uint32_t image = 0; image < centres.size(); ++image) {
      if ((position - centres[image]).head<2>().norm() > 1.5) continue;
      const Vec2d pixel =
          project<double>(camera.model, camera.parameters.data(), position - centres[image]);
      problem.observations.push_back({image, point, float(pixel.x()), float(pixel.y())});
    }
  }
  return problem;
}

}  // namespace

TEST_CASE("the radial Jacobians match finite differences", "[bundle][schur_pcg]") {
  check_property([] {
    const ExactImage image = any_image(typical_camera(CameraModel::radial), 0);
    const Vec3d point = any_point_before(image);
    const double* lens = image.lens.parameters;
    bundle::RadialImage rounded{
        .focal_px = float(lens[0]), .k1 = float(lens[3]), .k2 = float(lens[4])};
    Eigen::Map<Mat3f>(&rounded.rotation[0][0]) =
        image.placement.from_world.transpose().cast<float>();
    Eigen::Map<Vec3f>(&rounded.centre[0]) = image.placement.centre.cast<float>();
    const auto jacobian = bundle::RadialJacobians{}(
        0, rounded, {float(point.x()), float(point.y()), float(point.z())});
    check_columns<bundle::RadialJacobians>(jacobian, image, point, {}, {0, 3, 4});
  });
}

TEST_CASE("every model's Jacobians match finite differences", "[bundle][schur_pcg]") {
  for (int model = 0; model < std::ssize(camera_models()); ++model) {
    CAPTURE(model);
    check_property(
        [&] {
          const Camera camera = typical_camera(static_cast<CameraModel>(model));
          const ExactImage image = any_image(camera, 0.03);
          const Vec3d point = any_point_before(image);
          const bundle::Pixel pixel{500, float(any_real(0, 800))};
          std::vector<int> parameters(info(camera.model).parameter_count);
          std::iota(parameters.begin(), parameters.end(), 0);
          bundle::CameraSlots slots;
          for (int i = 0; i < 16; ++i)
            slots.parameters[i] = static_cast<std::int8_t>(i < std::ssize(parameters) ? i : -1);
          const bundle::Sighting sighting{};
          const bundle::Index first = 0;
          const BundleImage described;
          bundle::Jacobian<25> jacobian{};
          bundle::StoreJacobians<25>{&sighting, &first, &pixel, nullptr, &described,
                                     &slots,    &image, &point, true,    &jacobian}(0);
          check_columns<bundle::StoredJacobians<25>>(jacobian, image, point, pixel, parameters);
        },
        10);
  }
}

BACKEND_TEST_CASE("the linear solvers take the same step", "[bundle][schur_pcg]") {
  const Adjuster adjust{"schur_pcg", device};
  for (const BundleRecipe& recipe :
       {BundleRecipe{.cameras = 8, .track_length = 3}, BundleRecipe{.captures = 40},
        BundleRecipe{.cameras = 2, .model = CameraModel::opencv, .sensors = 1},
        BundleRecipe{.model = CameraModel::thin_prism_fisheye, .readout_s = 0.03}}) {
    BundleScene scene = make_bundle(recipe);
    scene.anchor();
    scene.problem.observations.push_back(
        scene.problem.observations[5]);  // An image sees a point twice.
    scene.problem.centre_priors.push_back({3, scene.true_centre(3), 1e4 * Mat3d::Identity()});
    const auto step = [&](const char* solver) {
      return adjust(scene.problem, {{"linear_solver", solver},
                                    {"max_num_iterations", 1},
                                    {"forcing", 1e-7},
                                    {"refine_velocity", true}})
          .state;
    };
    const BundleState exact = step("dense");
    CAPTURE(info(recipe.model).name, recipe.captures);
    CHECK(max_distance(exact, scene.problem.start) > 0.02);
    CHECK(max_distance(exact, step("implicit")) < 5e-4);  // Float products, in a system this stiff.
    CHECK(max_distance(exact, step("explicit")) < 5e-4);
  }
}

BACKEND_TEST_CASE("the coarse level straightens a survey in few steps", "[bundle][schur_pcg]") {
  for (const bool shares_camera : {true, false}) {
    const BundleProblem problem = bent_survey(shares_camera);
    const auto steps_to_converge = [&](const char* solver) {
      int steps = 0;
      const Adjustment result =
          Adjuster{"schur_pcg", device}(problem, {{"linear_solver", solver},
                                                  {"max_num_iterations", 10},
                                                  {"max_linear_solver_iterations", 200},
                                                  {"forcing", 0.01}});
      for (const Iteration& iteration : result.iterations) {
        steps += iteration.linear_steps;
        if (iteration.cost < 1e-3) return steps;  // The pixels are exact.
      }
      return INT_MAX;
    };
    CAPTURE(shares_camera);
    CHECK(steps_to_converge("explicit") < steps_to_converge("implicit") / 3 * 2);  // That has none.
  }
}

BACKEND_TEST_CASE("schur_pcg repeats bit for bit", "[bundle][schur_pcg]") {
  const BundleProblem problem = bent_survey(true);
  const Device other =
      device.backend() == Backend::cpu ? Device({.name = "cpu", .threads = 1}) : device;
  for (const char* solver : {"implicit", "explicit"}) {
    const Json options{{"linear_solver", solver}, {"max_num_iterations", 4}};
    CHECK(Adjuster{"schur_pcg", device}(problem, options).state.points ==
          Adjuster{"schur_pcg", other}(problem, options).state.points);
  }
}

}  // namespace epiloom::test
