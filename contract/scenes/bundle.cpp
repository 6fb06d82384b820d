#include "bundle.hpp"

#include "epiloom/random.hpp"

namespace epiloom {
inline namespace scenes {
namespace {

Vec3d random_vector(Random& random, double reach) {
  Vec3d vector;
  for (double& value : vector) value = reach * random.signed_uniform();
  return vector;
}

double random_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1.0 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

Rigid3d pose_at(const Rotation& rotation, const Vec3d& centre) {
  return {rotation, rotation * -centre};
}

Rigid3d disturbed(const Rigid3d& pose, Random& random, double angle_rad, double distance) {
  const Vec3d turn = random_vector(random, angle_rad);
  return pose_at(Rotation(Eigen::AngleAxisd(turn.norm(), turn.normalized())) * pose.rotation,
                 centre_of(pose) + random_vector(random, distance));
}

Capture capture_on_ring(const BundleRecipe& recipe, int index, Random& random) {
  const double angle = 2 * std::numbers::pi * index / recipe.captures;
  const Vec3d centre(6 * std::cos(angle), 6 * std::sin(angle), 2 * std::sin(2.5 * index));
  Mat3d axes;
  axes.row(2) = -centre.normalized();
  axes.row(0) = axes.row(2).cross(Vec3d::UnitZ()).normalized();
  axes.row(1) = axes.row(2).cross(axes.row(0));
  return {disturbed(pose_at(Rotation(axes), recipe.origin + centre), random, 0.15, 0.5),
          random_vector(random, recipe.readout_s == 0 ? 0 : 4)};
}

/// Where an image shows a point at the moment that it exposes the row `y_px`.
Vec2d pixel_of(const BundleState& state, const BundleImage& image, const Vec3d& point,
               double y_px) {
  const Camera& camera = state.cameras[image.camera];
  const double time_s = image.readout_s * (y_px - camera.height / 2.0) / camera.height;
  const Rigid3d pose = camera_from_world(state, image);
  const Vec3d centre = centre_of(pose) + time_s * state.captures[image.capture].velocity;
  return project<double>(camera.model, camera.parameters.data(), pose.rotation * (point - centre));
}

void observe(BundleScene& scene, const BundleRecipe& recipe, Random& random) {
  const int per_capture = 1 + recipe.sensors;
  const int length = recipe.track_length > 0 ? recipe.track_length : recipe.captures;
  for (std::uint32_t point = 0; point < scene.truth.points.size(); ++point) {
    for (int step = 0; step < length * per_capture; ++step) {
      const std::uint32_t image = (point * per_capture + step) % scene.problem.images.size();
      Vec2d pixel = Vec2d::Zero();
      for (int round = 0; round < (recipe.readout_s == 0 ? 1 : 8); ++round) {  // Finds its row.
        pixel = pixel_of(scene.truth, scene.problem.images[image], scene.truth.points[point],
                         pixel.y());
      }
      for (double& value : pixel) value += recipe.noise_px * random_normal(random);
      scene.problem.observations.push_back({image, point, float(pixel.x()), float(pixel.y())});
    }
  }
}

BundleState disturbed(BundleState state, Random& random, double amount) {
  if (amount == 0) return state;
  for (Camera& camera : state.cameras) {
    const int focals = focal_count(camera.model);
    for (int i = 0; i < std::ssize(camera.parameters); ++i) {
      if (i >= focals && i < focals + 2) continue;
      camera.parameters[i] *= 1 + 0.01 * amount * random.signed_uniform();
    }
  }
  for (Rigid3d& pose : state.sensors_from_rigs)
    pose = disturbed(pose, random, 0.005 * amount, 0.03 * amount);
  for (Capture& capture : state.captures) {
    capture.rig_from_world =
        disturbed(capture.rig_from_world, random, 0.005 * amount, 0.03 * amount);
  }
  for (Vec3d& point : state.points) point += random_vector(random, 0.03 * amount);
  return state;
}

double huber(double squared, double width) {
  return squared <= width * width ? squared : width * (2 * std::sqrt(squared) - width);
}

}  // namespace

void BundleScene::anchor() {
  problem.freedom.poses.resize(truth.captures.size(), 1);
  for (const int capture : {0, 1}) {
    problem.start.captures[capture] = truth.captures[capture];
    problem.freedom.poses[capture] = 0;
  }
}

void BundleScene::fix_point(int point) {
  problem.freedom.points.resize(truth.points.size(), 1);
  problem.freedom.points[point] = 0;
  problem.start.points[point] = truth.points[point];
}

Vec3d BundleScene::true_centre(int image) const {
  return centre_of(camera_from_world(truth, problem.images[image]));
}

Camera typical_camera(CameraModel model) {
  using enum CameraModel;
  std::vector<double> values{700, 720};
  values.resize(focal_count(model));
  values.insert(values.end(), {510, 390});
  if (model == equirectangular) {
    values = {1000, 800};
  } else if (model == fov) {
    values.push_back(0.9);
  } else if (model == eucm) {
    values.insert(values.end(), {0.6, 1.1});
  } else {
    values.insert(values.end(), {-0.1, 0.03, 0.002, -0.003, 0.01, 0.004, -0.005, 0.006, 0.007,
                                 -0.008, 0.009, 0.001});
  }
  Camera camera{0, model, 1000, 800};
  std::copy_n(values.begin(), info(model).parameter_count, camera.parameters.begin());
  return camera;
}

BundleScene make_bundle(const BundleRecipe& recipe) {
  Random random(recipe.seed);
  BundleScene scene;
  BundleState& truth = scene.truth;
  for (int i = 0; i < recipe.cameras; ++i) {
    truth.cameras.push_back(typical_camera(recipe.model));
    truth.cameras.back().id = i;
  }
  for (int i = 0; i < recipe.sensors; ++i) {
    truth.sensors_from_rigs.push_back(disturbed(Rigid3d(), random, 0.15, 0.6));
  }
  for (int capture = 0; capture < recipe.captures; ++capture) {
    truth.captures.push_back(capture_on_ring(recipe, capture, random));
    for (int sensor = BundleImage::kRigOrigin; sensor < recipe.sensors; ++sensor) {
      const auto camera = static_cast<int>(scene.problem.images.size() % recipe.cameras);
      scene.problem.images.push_back({camera, capture, sensor, recipe.readout_s});
    }
  }
  for (int i = 0; i < recipe.points; ++i)
    truth.points.emplace_back(recipe.origin + random_vector(random, 2));
  observe(scene, recipe, random);
  scene.problem.start = disturbed(truth, random, recipe.disturbance);
  return scene;
}

Rigid3d camera_from_world(const BundleState& state, const BundleImage& image) {
  const Rigid3d& rig = state.captures[image.capture].rig_from_world;
  return image.sensor < 0 ? rig : state.sensors_from_rigs[image.sensor] * rig;
}

Vec3d centre_of(const Rigid3d& pose) { return pose.inverse().translation; }

double max_distance(const BundleState& a, const BundleState& b) {
  double largest = 0;
  const auto compare = [&](const Vec3d& first, const Vec3d& second) {
    const double distance = (first - second).norm();
    largest = std::isfinite(distance) ? std::max(largest, distance) : INFINITY;
  };
  for (std::size_t i = 0; i < a.points.size(); ++i) compare(a.points[i], b.points.at(i));
  for (std::size_t i = 0; i < a.captures.size(); ++i) {
    compare(centre_of(a.captures[i].rig_from_world), centre_of(b.captures.at(i).rig_from_world));
  }
  for (std::size_t i = 0; i < a.sensors_from_rigs.size(); ++i) {
    compare(centre_of(a.sensors_from_rigs[i]), centre_of(b.sensors_from_rigs.at(i)));
  }
  return largest;
}

bool same_bits(const Rigid3d& a, const Rigid3d& b) {
  return a.rotation.coeffs() == b.rotation.coeffs() && a.translation == b.translation;
}

double cost_of(const BundleProblem& problem, const BundleState& state, const Loss& loss) {
  double sum = 0;
  for (std::size_t i = 0; i < problem.observations.size(); ++i) {
    const Observation& seen = problem.observations[i];
    const Vec2d pixel =
        pixel_of(state, problem.images[seen.image], state.points[seen.point], seen.y_px);
    const double squared = (pixel - Vec2d(seen.x_px, seen.y_px)).squaredNorm() *
                           (problem.weights.empty() ? 1 : problem.weights[i]);
    if (!problem.huber_widths.empty()) {
      sum += huber(squared, problem.huber_widths[i]);
    } else if (loss.kind == Loss::Kind::cauchy) {
      sum += square(loss.width) * std::log(1 + squared / square(loss.width));
    } else {
      sum += huber(squared, loss.kind == Loss::Kind::huber ? loss.width : INFINITY);
    }
  }
  const auto add_prior = [&](const PositionPrior& prior, const Vec3d& position) {
    const Vec3d offset = position - prior.position;
    sum += huber(offset.dot(prior.information * offset), prior.huber_width);
  };
  for (const PositionPrior& prior : problem.centre_priors) {
    add_prior(prior, centre_of(camera_from_world(state, problem.images[prior.index])));
  }
  for (const PositionPrior& prior : problem.control_points)
    add_prior(prior, state.points[prior.index]);
  return sum / 2;
}

}  // namespace scenes
}  // namespace epiloom
