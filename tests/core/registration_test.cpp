// What the interfaces do around any implementation, shown with the plain ones of the test plugins.

#include "epiloom/registration.hpp"

#include "epiloom/tracker.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

Array<Vec3f> vectors_on(const Stream& stream, const std::vector<Vec3f>& values) {
  return Array<Vec3f>::copy_of(stream, values);
}

BACKEND_TEST_CASE("a builder for the CPU takes matches in the stream's memory", "[registration]") {
  const Stream stream(device);
  const auto builder = registry().create_as<LinearSystemBuilder>("plain_builder");
  PlaneMatches matches{vectors_on(stream, {{1, 0, 0}, {0, 0, NAN}}),
                       vectors_on(stream, {{5, 5, 2}, {0, 0, 0}}),
                       vectors_on(stream, {{0, 0, 1}, {0, 0, 1}})};
  const LinearSystem system = builder->run(stream, matches, {LossKind::huber, 1});
  CHECK(system.inliers == 1);
  CHECK(system.ata(5, 1) == -0.5);  // The row is (0, -1, 0, 0, 0, 1), with half the weight.
  CHECK(system.atb[5] == 1);
  CHECK(builder->run(stream, {}).inliers == 0);

  CHECK_THAT(REFUSAL(builder->run(stream, matches, {LossKind::tukey, 0})), Has("width above 0"));
  if (device.backend() == Backend::cuda)
    CHECK_THAT(REFUSAL(builder->run(Stream(), matches)), Has("needs a CUDA stream"));
  matches.weights = Array<float>(stream, {3});
  CHECK_THAT(REFUSAL(builder->run(stream, matches)),
             Has("source is 2x1, but their weights are 3x1"));
  matches.normals = {};
  CHECK_THAT(REFUSAL(builder->run(stream, matches)), Has("normals are 0x1"));
}

TEST_CASE("the option builder names a stage type of that interface", "[registration]") {
  const auto builder_for = [](const Json& options) {
    return registry().create_as<Tracker>("first_pixel", options)->builder;
  };
  CHECK(builder_for(Json::object()) == nullptr);
  CHECK_THAT(FAILURE(builder_for({{"builder", "broken_builder"}})->run(Stream(), {})),
             Has("the builder broke"));
  CHECK_THAT(REFUSAL(builder_for({{"builder", "multiples"}})),
             Has("\"builder\"") && Has("does not implement linear_system"));
  CHECK_THAT(REFUSAL(builder_for({{"builder", "plain_bilder"}})),
             Has(R"(did you mean "plain_builder"?)"));
}

BACKEND_TEST_CASE("a registration checks and moves its clouds", "[registration]") {
  const Stream stream(device);
  const auto registration = registry().create_as<Registration>("first_point");
  const PointCloud source{{5e6, 0, 0}, vectors_on(stream, {{1, 2, 3}})};
  PointCloud target{{0, 1, 0}, vectors_on(Stream(), {{0, 0, 0}, {1, 1, 1}})};
  CHECK(registration->run(stream, source, target).target_from_source.translation ==
        Vec3d(-5000001, -1, -3));

  CHECK_THAT(REFUSAL(registration->run(stream, {}, target)), Has("the source has no points"));
  CHECK_THAT(REFUSAL(registration->run(stream, source, target, {Rotation(2, 0, 0, 0)})),
             Has("unit quaternion"));
  target.normals = source.points;
  CHECK_THAT(REFUSAL(registration->run(stream, source, target)),
             Has("the target has 2 points, and 1 normals"));
}

BACKEND_TEST_CASE("a tracking checks and moves its frames", "[registration]") {
  const Stream stream(device);
  const auto frame = [&](const std::vector<std::uint16_t>& row) {
    return DepthFrame{Array<std::uint16_t>::copy_of(stream, row)};
  };
  const auto tracker = registry().create_as<Tracker>("first_pixel");
  const DepthCamera camera{{1, 1, 1, 1}, 1000};
  const std::unique_ptr<Tracking> tracking = tracker->start(camera, {2, 1});
  tracking->track(stream, frame({2000, 0}));
  CHECK_THAT(REFUSAL(tracking->track(stream, frame({1}))), Has("is 1x1, but the sequence is 2x1"));
  CHECK(tracking->track(stream, frame({1500, 0})).pose.world_from_camera.translation.z() == 0.5);

  CHECK_THAT(REFUSAL(tracker->start(camera, {0, 0})), Has("at least one pixel"));
  CHECK_THAT(REFUSAL(tracker->start({{0, 1, 1, 1}}, {2, 1})), Has("focal lengths"));
}

}  // namespace
}  // namespace epiloom::test
