#include "property.hpp"

#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

#include "catch.hpp"

namespace epiloom::test {

void check_property(const std::function<void()>& property, int cases) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  rc::detail::TestListenerAdapter quiet;
  const std::unordered_map<std::string, rc::detail::Reproduce> no_replays;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] { property(); }, rc::detail::TestMetadata(), parameters, quiet, no_replays);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  INFO(report.str());
  CHECK(result.is<rc::detail::SuccessResult>());
}

int any_int(int lowest, int highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

double any_real(double lowest, double highest) {
  constexpr int kSteps = 999'999'937;  // A prime, so that the values use every bit of a double.
  return lowest + (highest - lowest) * any_int(0, kSteps) / kSteps;
}

Vec3d any_vector(double reach) {
  return {any_real(-reach, reach), any_real(-reach, reach), any_real(-reach, reach)};
}

Rigid3d any_pose(double reach) {
  const Vec3d axis = any_vector(1).normalized();
  return {Rotation(Eigen::AngleAxisd(any_real(0, 12), axis)), any_vector(reach)};
}

std::string any_damage(std::string content) {
  for (int edits = any_int(1, 4); edits > 0 && !content.empty(); --edits) {
    const int place = any_int(0, static_cast<int>(content.size()) - 1);
    const int removed = any_int(0, 3) > 0 ? 1 : 0;
    const int added = any_int(0, 3) > 0 ? 1 : 0;
    content.replace(place, removed, added, static_cast<char>(any_int(0, 255)));
  }
  return content;
}

}  // namespace epiloom::test
