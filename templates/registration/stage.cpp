#include "epiloom/plugin.hpp"
#include "epiloom/registration.hpp"

using namespace epiloom;

/// Point-to-point ICP with exhaustive search. It has no use for a `builder`, and does not judge
/// whether the surfaces that met belong together.
class NearestPoints final : public Registration {
 public:
  struct Options : RegistrationOptions {
    int samples = 500;
    int max_iterations = 60;

    static auto fields() {
      return std::tuple_cat(
          RegistrationOptions::fields(),
          std::tuple{
              Field{"samples", &Options::samples, 3, 1e6, "About how many points to match."},
              Field{"max_iterations", &Options::max_iterations, 1, 1000, "The most steps."}});
    }
  };

  explicit NearestPoints(const Options& options)
      : Registration({options.initial, options.builder}), options_(options) {}

 private:
  /// Not finite if the cloud has no finite point.
  static Vec3d nearest(const PointCloud& cloud, const Vec3d& position) {
    const Vec3f wanted = (position - cloud.origin).cast<float>();
    Vec3f best = Vec3f::Constant(NAN);
    float least = INFINITY;
    for (const Vec3f& point : cloud.points.values()) {
      if (const float distance = (point - wanted).squaredNorm(); distance < least) {
        least = distance;
        best = point;
      }
    }
    return cloud.origin + best.cast<double>();
  }

  CloudAlignment align(const Stream& stream, const PointCloud& source, const PointCloud& target,
                       const Rigid3d& initial) const override {
    std::vector<Vec3d> samples;
    const std::span points = source.points.values();
    for (std::size_t i = 0; i < points.size(); i += 1 + points.size() / options_.samples) {
      if (points[i].allFinite()) samples.emplace_back(source.origin + points[i].cast<double>());
    }
    const int count = int(samples.size());
    CloudAlignment fit{{initial, FitStatus::too_little_overlap}};
    if (count < 3) return fit;

    Eigen::Matrix3Xd from(3, count);
    Eigen::Matrix3Xd to(3, count);
    while (fit.status != FitStatus::converged && fit.iterations < options_.max_iterations) {
      stream.device().parallel_for(count, [&](int i) {
        from.col(i) = fit.target_from_source * samples[i];
        to.col(i) = nearest(target, from.col(i));
      });
      if (!to.allFinite()) return fit;
      const Eigen::Isometry3d step(Eigen::umeyama(from, to, false));
      fit.target_from_source = Rigid3d{Rotation(step.linear()).normalized(), step.translation()} *
                               fit.target_from_source;
      const double rms = (to - from).norm() / std::sqrt(count);
      const bool is_still = std::abs(rms - fit.rms) <= 1e-6 * rms;
      fit.status = is_still ? FitStatus::converged : FitStatus::not_converged;
      fit.rms = rms;
      fit.fitness = 1;  // No match is rejected.
      ++fit.iterations;
    }
    return fit;
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<NearestPoints>("@NAME@", RunsOn::cpu, "Aligns points with their nearest.");
}
