#include "support/catch.hpp"
#include "support/program.hpp"

namespace epiloom::test {
namespace {

/// One alternative's row, on the built-in scene with these settings.
Json built_in_row(const std::string& benchmark, const std::string& alternative,
                  const Arguments& settings) {
  const TempFolder output;
  Arguments arguments{"bench",  benchmark,   "--output",  output.path(), "--device",  "cpu",
                      "--only", alternative, "--warmups", "0",           "--repeats", "1"};
  for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
  const Outcome outcome = run_program(arguments);
  INFO(benchmark << ": " << outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(read_file(output / "bench.json"))["inputs"]["built-in"]["alternatives"]
      .front();
}

double figure_of(const Json& row, const char* name) { return row.at("accuracy").at(name); }

TEST_CASE("each built-in benchmark runs without an input, and is accurate", "[benchmarks][cli]") {
  const Json stereo = built_in_row("stereo", "sgm_cpu", {"pairs.width=240", "pairs.height=80"});
  CHECK(figure_of(stereo, "bad2_all") < 10);

  const Arguments street{"scene.views=4", "scene.width=128", "scene.height=96"};
  CHECK(figure_of(built_in_row("mvs", "cpu", street), "depth_f1_1%") > 40);
  CHECK(figure_of(built_in_row("fusion", "cpu", street), "cloud_precision_1%") > 80);

  // With 0.5 px of noise on each axis the truth has 0.71 px, and a fit takes up some of that.
  const Json adjust = built_in_row("adjust", "cpu", {"problem.images=8", "problem.points=200"});
  CHECK(figure_of(adjust, "rms_px") == Approx(0.6).margin(0.05));
  CHECK(figure_of(adjust, "cost") == Approx(adjust["metrics"]["final_cost"].get<double>()));

  const Json align = built_in_row("align", "cpu", {"clouds.points=8000"});
  CHECK(figure_of(align, "translation_error_m") < 0.005);  // It starts 0.11 m and 4 degrees off.
  CHECK(figure_of(align, "rotation_error_deg") < 0.2);

  const Arguments room{"frames.frames=5", "frames.width=160", "frames.height=120"};
  const Json track = built_in_row("track", "cpu", room);
  CHECK(figure_of(track, "coverage") == 1);
  CHECK(figure_of(track, "ate_rmse_m") < 0.002);  // The noise of one depth.
  CHECK(built_in_row("linear_system", "cpu", room)["metrics"]["inliers"] > 160 * 120 / 2);
  CHECK(built_in_row("volume", "cpu", room)["metrics"]["frames"] == 5);
  CHECK(built_in_row("surface", "cpu", room)["metrics"]["triangles"] > 1000);
}

}  // namespace
}  // namespace epiloom::test
