#include <fmt/format.h>

#include <set>

#include "../../core/src/pages/bench_page.hpp"
#include "../../core/src/pages/previews.hpp"
#include "../../core/src/pages/report_page.hpp"
#include "../../core/src/pages/samples.hpp"
#include "epiloom/pictures.hpp"
#include "io/colmap_map.hpp"
#include "support/backends.hpp"
#include "support/browser.hpp"
#include "support/bundle_files.hpp"
#include "support/mesh.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

using pages::Dot;

const std::string kMarkup = "</script><!--<script><img>&amp;\"'";
constexpr std::size_t kPageLimitBytes = 20'000'000;

template <class T>
std::vector<T> values_in(const Json& preview) {
  const std::string bytes = preview["data"];
  const T* first = reinterpret_cast<const T*>(bytes.data());
  return {first, first + preview.value("vertices", bytes.size() / sizeof(T))};
}

Vec3d origin_of(const Json& preview) {
  return Vec3d(preview["origin"].get<std::array<double, 3>>().data());
}

/// The shares that are drawn of the canvases of one class.
std::vector<double> drawn_shares(const Json& seen, const std::string& kind) {
  std::vector<double> shares;
  for (const Json& canvas : seen["canvases"]) {
    if (canvas["class"] == kind) shares.push_back(canvas["drawn"]);
  }
  return shares;
}

void check_markup_is_text(const Json& seen) {
  CHECK_THAT(seen["text"].get<std::string>(), Has(kMarkup));
  CHECK(std::ranges::count(seen["tags"], Json("img")) == 0);
}

/// A map whose values are `1 + x + 1000 y`, computed on the stream's back end.
Image<float> numbered_map(const Stream& stream, Shape shape) {
  std::vector<float> values;
  for (int y = 0; y < shape.height * shape.planes; ++y) {
    for (int x = 0; x < shape.width; ++x) values.push_back(float(1 + x + 1000 * y));
  }
  Image<float> map(stream, shape);
  stream.upload(std::as_bytes(std::span(values)), map.buffer().data.get());
  stream.synchronize();
  return map;
}

BACKEND_TEST_CASE("a report's previews agree with the written files", "[pages]") {
  const PlaneRun run({.offset = {500'000, 4'000'000, 100}});
  run.write();
  run.run("mesh", {"--device", std::string(to_string(device.backend()))});
  const fs::path report = run.output / "report.html";

  const std::vector<Json> depths = previews_in(report, "depth");
  const std::vector<Json> normals = previews_in(report, "normals");
  const std::vector<Json> photos = previews_in(report, "photo");
  for (const auto* kind : {&depths, &normals, &photos}) REQUIRE(kind->size() == 3);
  for (int view = 0; view < 3; ++view) {
    const std::string name = depths[view]["name"];
    const auto depth = io::read_map(Stream(), map_file(run.output, "depth", name));
    CHECK(std::ranges::equal(values_in<float>(depths[view]), depth.values()));
    const auto normal = io::read_map(Stream(), map_file(run.output, "normal", name));
    const int middle = 37 * depth.width() + 50;
    for (int axis = 0; axis < 3; ++axis) {
      CHECK_THAT(values_in<std::int8_t>(normals[view])[3 * middle + axis],
                 WithinAbs(127 * normal.view()(50, 37, axis), 1));
    }
    CHECK(values_in<std::uint8_t>(photos[view])[3 * middle + 2] ==
          run.scene.photos[view].values()[middle].blue);
  }

  const std::vector<PlyPoint> written = run.cloud().points;
  double farthest = 0;
  std::size_t next = 0;
  for (const Json& part : previews_in(report, "points")) {
    const Vec3d origin = origin_of(part);
    for (const Dot& dot : values_in<Dot>(part)) {
      farthest = std::max(
          farthest, (origin + dot.position.cast<double>() - written.at(next++).position).norm());
    }
  }
  CHECK(next == written.size());
  const MeshData mesh = read_mesh(run.output / "mesh.ply");
  const Json shown = previews_in(report, "mesh").at(0);
  const std::vector<Dot> corners = values_in<Dot>(shown);
  REQUIRE(corners.size() == mesh.vertices.size());
  CHECK(shown["total"] == mesh.triangles.size());
  const Vec3d origin = origin_of(shown);
  for (std::size_t i = 0; i < corners.size(); ++i) {
    farthest = std::max(
        farthest, (origin + corners[i].position.cast<double>() - mesh.vertices[i].position).norm());
  }
  CHECK(farthest < 1e-5);  // Floats from a near origin. From the world's they would be 0.25 off.
}

BACKEND_TEST_CASE("large maps and clouds are sampled evenly where they are", "[pages]") {
  const Stream stream(device);
  const pages::Sample map = pages::sample_map(stream, numbered_map(stream, {90, 60}), 600);
  REQUIRE(map.facts == Json{{"width", 30}, {"height", 20}});
  for (const auto& [x, y] : {std::pair(0, 0), std::pair(7, 11), std::pair(29, 19)}) {
    CHECK(reinterpret_cast<const float*>(map.data.data())[30 * y + x] ==
          float(1 + (3 * x + 1) + 1000 * (3 * y + 1)));
  }

  std::vector<Vec3f> points(10'000);
  std::vector<Color> colors(points.size());
  for (int i = 0; i < std::ssize(points); ++i) {
    points[i] = {float(i), i < 100 ? NAN : 0.F, 0};
    colors[i].red = std::uint8_t(i);
  }
  const PointData data{
      Array<Vec3f>::copy_of(stream, points), {}, Array<Color>::copy_of(stream, colors)};
  const pages::Sample cloud = pages::sample_points(stream, data, Vec3d::Zero(), 100);
  REQUIRE(cloud.data.size() == 99 * sizeof(Dot));
  for (int i = 0; i < 99; ++i) {
    const Dot dot = reinterpret_cast<const Dot*>(cloud.data.data())[i];
    CHECK(int(dot.position.x()) / 100 == i + 1);
    CHECK(dot.color.red == int(dot.position.x()) % 256);
  }
}

TEST_CASE("a mesh past the budget keeps its shape and its side", "[pages]") {
  constexpr std::uint32_t kSide = 200;
  std::vector<MeshVertex> vertices;
  std::vector<MeshTriangle> triangles;
  for (std::uint32_t i = 0; i < kSide * kSide; ++i) {
    const std::uint32_t row = i / kSide;
    vertices.push_back({Vec3d(i % kSide, row, 7)});
    if (i % kSide == kSide - 1 || row == kSide - 1) continue;
    triangles.insert(triangles.end(), {{i, i + 1, i + kSide}, {i + 1, i + kSide + 1, i + kSide}});
  }
  const pages::Sample coarse =
      pages::coarse_mesh({Array<MeshVertex>::copy_of(Stream(), vertices),
                          Array<MeshTriangle>::copy_of(Stream(), triangles)},
                         1000);
  const int count = coarse.facts["vertices"];
  CHECK((count > 300 && count <= 1000));
  const auto* dots = reinterpret_cast<const Dot*>(coarse.data.data());
  const auto* end = reinterpret_cast<const std::uint16_t*>(coarse.data.data() + coarse.data.size());
  double area = 0;
  for (const auto* index = reinterpret_cast<const std::uint16_t*>(dots + count); index < end;
       index += 3) {
    const Vec3f first = dots[index[0]].position;
    area += (dots[index[1]].position - first).cross(dots[index[2]].position - first).z() / 2;
  }
  CHECK_THAT(area, WithinAbs(199 * 199, 4000));  // The rim moves in by half a cell, of 9 units.
}

TEST_CASE("previews compute only the first pictures, and are no stage", "[pages]") {
  Job job(cpu_device());
  Planner& planner = job.add_stage({"maker"});
  std::atomic<int> depths = 0;
  std::atomic<int> maps = 0;
  DepthMaps unused;
  Pictures pictures;
  for (int i = 0; i < 10; ++i) {
    const std::string name = std::to_string(i);
    unused.maps.push_back(
        planner.add({"depth", name}, [&](Task&) { return ++depths, DepthMap(); }));
    pictures.pictures.push_back({name, planner.add({"picture", name}, [&](Task& task) {
                                   return ++maps, numbered_map(task.stream(), {4, 3});
                                 })});
  }
  Previews previews = Previews::for_run();
  previews.add(job, "maker", {}, {{"depth", unused}, {"errors", pictures}});
  job.run();
  CHECK(depths == 0);
  CHECK(maps == 3);
  CHECK(previews.take().size() == 3);
  CHECK(job.status().stages.size() == 1);
}

TEST_CASE("a rerun computes nothing, and gives the same previews and curves", "[pages]") {
  const TempFolder folder;
  write_bal_file(folder / "problem.txt", make_bundle({.cameras = 8}).problem);
  const auto items_adjusted = [&] {
    return items_run(run_pipeline("adjust", folder / "problem.txt", folder / "out"), "adjust");
  };
  const fs::path report = folder / "out/report.html";
  const auto curve = [&] {
    const std::string page = read_file(report);
    const std::size_t start = page.find(R"("convergence":[{)");
    return page.substr(start, page.find(']', start) - start);
  };
  CHECK(items_adjusted() == 1);
  const std::vector<Json> points = previews_in(report, "points");
  const std::string first_curve = curve();
  CHECK(values_in<Dot>(points.at(0)).size() == 100);
  CHECK(items_adjusted() == 0);
  CHECK((previews_in(report, "points") == points));
  CHECK(curve() == first_curve);

  fs::remove(report);
  fs::remove_all(folder / "out/.epiloom/results");
  CHECK(items_adjusted() == 0);
  CHECK(previews_in(report, "points").empty());
}

TEST_CASE("a report stays under its limit, whatever the run", "[pages]") {
  Job job(cpu_device());
  Previews previews = Previews::for_run();
  Json record{{"versions", {}}, {"device", {}}, {"seconds", 1}, {"pipeline", {}}};
  Image<float> map = numbered_map(Stream(), {320, 240});
  for (int i = 0; i < 100; ++i) {
    const std::string id = std::to_string(i);
    const auto pending = job.add_stage({id}).add({}, [&](Task&) { return map; });
    previews.add(job, id, {}, {{"errors", Pictures{{{id, pending}}}}});
    record["stages"][id]["metrics"][std::string(3000, '<')] = 1;
  }
  job.run();
  const TempFolder folder;
  write_report_page(folder / "report.html", record,
                    {.warnings = std::vector<std::string>(300, std::string(100'000, '<'))},
                    previews.take());
  CHECK(fs::file_size(folder / "report.html") < kPageLimitBytes);
  CHECK(fs::file_size(folder / "report.html") > kPageLimitBytes / 2);
}

TEST_CASE("--trace has a span for each item, and a worker does one at a time", "[pages]") {
  const PlaneRun run;
  run.write();
  const Json record = run.run("fuse", {"--trace"});
  std::map<std::string, int> items;
  std::map<int, std::set<std::pair<int, int>>> tracks;
  const Json trace = Json::parse(read_file(run.output / "trace.json"));
  for (const Json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    items[event["cat"]] += event["name"].get<std::string>().ends_with(": preview") ? 0 : 1;
    tracks[event["tid"]].emplace(event["ts"], event["ts"].get<int>() + event["dur"].get<int>());
  }
  for (const auto& stage : record["stages"].items()) {
    CHECK(items[stage.key()] == stage.value()["items"]);
  }
  for (const auto& [track, spans] : tracks) {
    CHECK(std::ranges::adjacent_find(spans, [](auto a, auto b) { return a.second > b.first; }) ==
          spans.end());
    CHECK(spans.rbegin()->second <= 1e6 * record["seconds"].get<double>());
  }
}

TEST_CASE("the report draws in a browser, and awkward names stay text", "[pages][browser]") {
  PlaneRun run({.offset = {500'000, 4'000'000, 100}});
  run.scene.model.views[0].name = "<img>\xFF.png";
  run.write();
  const Json stage{{"type", "fuse_depth"}, {"inputs", {{"scene", "views"}, {"depth", "depth"}}}};
  const Json stages{
      {"fuse", nullptr}, {kMarkup, stage}, {"save", {{"inputs", {{"cloud", kMarkup}}}}}};
  write_file(run.folder / "odd.json",
             Json{{"version", 1}, {"extends", "fuse"}, {"stages", stages}}.dump());
  run.run(run.folder / "odd.json");

  const std::optional<Json> seen = open_in_browser(run.output / "report.html");
  if (!seen) return;
  check_markup_is_text(*seen);
  CHECK_THAT(seen->at("text").get<std::string>(), Has("<img>\uFFFD.png"));
  CHECK(drawn_shares(*seen, "space").at(0) > 0.03);  // The cameras alone cover under 0.01.
  CHECK(drawn_shares(*seen, "depth").at(2) > 0.9);
}

TEST_CASE("the benchmark's page draws in a browser, and its labels keep apart",
          "[pages][browser]") {
  const SceneData scene = plane_scene();
  Json report{{"versions", {{"epiloom", "0"}}},  {"config", kMarkup}, {"stage", "fuse"},
              {"device", {{"name", "CPU"}}},     {"warmups", 0},      {"repeats", 1},
              {"accuracy", {{"error", "lower"}}}};
  report["regressions"].push_back({{"input", kMarkup}, {"alternative", "0"}, {"message", kMarkup}});
  Json previews;
  for (int i = 0; i < 8; ++i) {
    const std::string name = i == 0 ? kMarkup : fmt::format("alternative {}", i);
    const double seconds = i == 7 ? 10 : 1 + 0.001 * i;  // All but one in a heap.
    const Json accuracy{{"error", i == 7 ? 1 : 5}};
    report["summary"][name] = {{"seconds", seconds}, {"accuracy", accuracy}, {"inputs_done", 1}};
    report["inputs"][kMarkup]["alternatives"][name] = {
        {"seconds", {{"median", seconds}}},
        {"accuracy", accuracy},
        {"convergence", {{{"seconds", 0.1}, {"cost", 9}}, {{"seconds", seconds}, {"cost", 2}}}}};
    if (i > 1) continue;
    StageRunner runner(cpu_device());
    const Ports inputs{{"scene", runner.hold(scene)}, {"depth", runner.hold(scene.truth)}};
    Ports outputs = runner.add("fuse_depth", Json::object(), inputs);
    outputs["errors"] = Pictures{{{"0", runner.hold(scene.truth[0].depth)}}, "depth", 10};
    Previews row = Previews::for_bench(8);
    row.add(runner.job(), "fuse", inputs, outputs);
    runner.job().run();
    previews[kMarkup][name] = row.take();
  }
  report["inputs"][kMarkup]["alternatives"]["broken"]["error"] = "it broke";
  const TempFolder folder;
  write_file(folder / "bench.html", bench_page(report, previews));

  const std::optional<Json> seen = open_in_browser(folder / "bench.html");
  if (!seen) return;
  check_markup_is_text(*seen);
  CHECK_THAT(seen->at("text").get<std::string>(), Has("it broke"));
  CHECK(seen->at("labels") == 8);
  CHECK(seen->at("collide") == 0);
  CHECK(drawn_shares(*seen, "space").at(1) > 0.03);
  CHECK(drawn_shares(*seen, "map").at(1) > 0.5);
}

}  // namespace
}  // namespace epiloom::test
