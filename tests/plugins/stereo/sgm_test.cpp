#include <hwy/targets.h>

#include "support/checks.hpp"
#include "support/plain_stereo.hpp"
#include "support/property.hpp"
#include "support/stages.hpp"
#include "support/stereo.hpp"

namespace epiloom::test {
namespace {

void check_against_plain_sgm(const Device& device, int cases) {
  check_property(
      [&] {
        auto [pair, options] = any_matching_case(DisparityRange::kMaxCount);
        const int most = any_int(0, 3) == 0 ? 223 : 60;
        options.update({{"paths", 4 * any_int(1, 2)},
                        {"p1", any_int(0, most)},
                        {"p2", any_int(most / 2, most)},
                        {"p2_drop", any_int(0, 8)},
                        {"p2_at_edges", any_int(0, most)},
                        {"max_strip_rows", any_int(0, 1) == 0 ? 1000 : any_int(1, 9)}});
        RC_LOG() << options << ' ' << pair.left.width() << 'x' << pair.left.height();
        RC_ASSERT(std::ranges::equal(match_pair(device, "sgm", options, pair).disparity.values(),
                                     plain_sgm(pair, options)));
      },
      cases);
}

}  // namespace

BACKEND_TEST_CASE("sgm equals the plain algorithm at any size, range, options and strip height",
                  "[stereo][sgm]") {
  check_against_plain_sgm(device, 120);
}

TEST_CASE("sgm equals the plain algorithm on any vectors and threads", "[stereo][sgm]") {
  int threads = 1;
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1, threads += 2) {
    CAPTURE(hwy::TargetName(left & -left), threads);
    hwy::SetSupportedTargetsForTest(left);
    check_against_plain_sgm(Device({.name = "cpu", .threads = threads}), 15);
  }
  hwy::SetSupportedTargetsForTest(0);
}

BACKEND_TEST_CASE("sgm is right on 1920x1200 with 256 disparities and 8 paths", "[stereo][sgm]") {
  const SyntheticPair scene =
      make_stereo_pair({.shape = {1920, 1200}, .background_px = 90, .foreground_px = 230});
  const Json options{{"disparities", 256}, {"paths", 8}};
  // The rest lies along the occluding edges.
  CHECK(scene.share_right(match_pair(device, "sgm", options, scene.pair).disparity) > 0.98);
}

TEST_CASE("sgm refuses other numbers of paths", "[stereo][sgm]") {
  CHECK_THAT(REFUSAL(registry().create("sgm", {{"paths", 6}})), Has("use 4 or 8"));
}

}  // namespace epiloom::test
