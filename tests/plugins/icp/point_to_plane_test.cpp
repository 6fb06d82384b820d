#include <random>

#include "epiloom/linear_system_builder.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

/// One in five is spoilt, in any of its numbers.
PlaneMatches random_matches(int count, bool with_weights, unsigned seed) {
  const Stream host;
  const Shape shape{count};
  PlaneMatches matches{
      {host, shape}, {host, shape}, {host, shape}, {host, {with_weights ? count : 0}}};
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> within_one(-1, 1);
  const auto any = [&] {
    return Vec3f(within_one(random), within_one(random), within_one(random));
  };
  for (int i = 0; i < count; ++i) {
    std::array<Vec3f, 3> match{3 * any(), 0.05F * any(), any().normalized()};
    match[1] += match[0];
    float weight = 1.5F + within_one(random);
    if (random() % 5 == 0) match[random() % 3][random() % 3] = random() % 2 == 0 ? NAN : INFINITY;
    if (random() % 9 == 0) weight = std::array{0.F, -1.F, NAN, INFINITY}[random() % 4];
    matches.source.writable()[i] = match[0];
    matches.target.writable()[i] = match[1];
    matches.normals.writable()[i] = match[2];
    if (with_weights) matches.weights.writable()[i] = weight;
  }
  return matches;
}

void check_against_doubles(const Device& device, const PlaneMatches& matches, LossKind loss) {
  constexpr double kWidth = 0.02;
  std::array<std::array<double, 7>, 7> expected{};
  double inliers = 0;
  double squared_residuals = 0;
  for (int i = 0; i < matches.source.width(); ++i) {
    const Vec3d source = matches.source.view()[i].cast<double>();
    const Vec3d normal = matches.normals.view()[i].cast<double>();
    const double distance = normal.dot(matches.target.view()[i].cast<double>() - source);
    double weight = matches.weights.empty() ? 1 : matches.weights.view()[i];
    if (!std::isfinite(distance + weight) || weight <= 0) continue;
    if (loss == LossKind::huber) weight *= std::min(1.0, kWidth / std::abs(distance));
    if (loss == LossKind::cauchy) weight /= 1 + square(distance / kWidth);
    if (loss == LossKind::tukey) weight *= square(std::max(1 - square(distance / kWidth), 0.0));
    if (weight == 0) continue;
    const Vec3d turn = source.cross(normal);
    const std::array row{turn[0], turn[1], turn[2], normal[0], normal[1], normal[2], distance};
    for (int a = 0; a < 7; ++a) {
      for (int b = 0; b < 7; ++b) expected[a][b] += weight * row[a] * row[b];
    }
    inliers += 1;
    squared_residuals += square(distance);
  }

  const LinearSystem system = registry()
                                  .create_as<LinearSystemBuilder>("point_to_plane")
                                  ->run(Stream(device), matches, {loss, float{kWidth}});
  // A distance of 1e-2 between points at 3 is good to 1e-7 in floats, and sums add about as little.
  const auto is_near = [&](double value, int a, int b) {
    return std::abs(value - expected[a][b]) <= 2e-5 * std::sqrt(expected[a][a] * expected[b][b]);
  };
  for (int a = 0; a < 6; ++a) {
    for (int b = 0; b <= a; ++b) CHECK(is_near(system.ata(a, b), a, b));
    CHECK(is_near(system.atb[a], a, 6));
  }
  CHECK(system.inliers == inliers);
  CHECK(std::abs(system.squared_residuals - squared_residuals) <= 2e-5 * squared_residuals);
}

}  // namespace

BACKEND_TEST_CASE("point_to_plane equals a sum in doubles", "[icp]") {
  const int count = GENERATE(0, 1, 31, 33, 2113, 70'001);
  for (const int loss : {0, 1, 2, 3}) {
    CAPTURE(count, loss);
    check_against_doubles(device, random_matches(count, loss % 2 == 1, count + loss),
                          static_cast<LossKind>(loss));
  }
}

}  // namespace epiloom::test
