#include <fmt/format.h>
#include <sys/wait.h>

#include "epiloom/registry.hpp"
#include "io/colmap_map.hpp"
#include "support/checks.hpp"
#include "support/plane_run.hpp"
#include "support/skip.hpp"

namespace epiloom::test {
namespace {

constexpr const char* kUndistort =
    "image_undistorter --image_path in/images --input_path in/sparse --output_path out ";
constexpr const char* kStereo = "patch_match_stereo --workspace_path out ";
constexpr const char* kFuseExact = "stereo_fusion --workspace_path in --output_path out/fused.ply ";

/// The plane in `in/`, and a shell that works beside it.
struct ColmapShell : PlaneRun {
  explicit ColmapShell(const PlaneOptions& options = {}) : PlaneRun(options) { write(); }

  /// Both streams are in `err`.
  Outcome script(const std::string& lines) const {
    write_file(folder / "script.sh",
               fmt::format("set -e; cd \"$(dirname \"$0\")\"; exec > log 2>&1\n"
                           "export CUDA_VISIBLE_DEVICES= EPILOOM='{}'\n{}\n",
                           (install_prefix() / "bin/epiloom").string(), lines));
    // NOLINTNEXTLINE(cert-env33-c)
    const int status = std::system(fmt::format("sh '{}'", (folder / "script.sh").string()).c_str());
    return {WEXITSTATUS(status), "", read_file(folder / "log")};
  }
  std::string expect(int status, const std::string& lines) const {
    Outcome outcome = script(lines);
    INFO(lines << '\n' << outcome.err);
    REQUIRE(outcome.status == status);
    return std::move(outcome.err);
  }
  std::string ours(const std::string& command, int status = 0) const {
    return expect(status, "\"$EPILOOM\" colmap " + command);
  }
  std::string theirs(const std::string& command) const { return expect(0, "colmap " + command); }
  bool lacks_colmap() const { return script("command -v colmap").status != 0; }

  Json record(const std::string& workspace, const std::string& command) const {
    return Json::parse(read_file(folder / workspace / ".epiloom" / command / "run.json"));
  }
};

bool has_faces(const fs::path& mesh) {
  const std::string header = InputFile(mesh).read(1000);
  return header.find("element face ") != std::string::npos &&
         header.find("element face 0") == std::string::npos;
}

}  // namespace

TEST_CASE("a dense script runs through a link or a wrapper named colmap", "[colmap]") {
  const ColmapShell shell({.radial = -0.1});
  if (shell.lacks_colmap()) return skip("colmap is not installed");
  shell.expect(0, R"(
    mkdir link wrapper
    ln -s "$EPILOOM" link/colmap
    printf '#!/bin/sh\nexec "$EPILOOM" colmap "$@"\n' > wrapper/colmap
    chmod +x wrapper/colmap
    PATH="$PWD/link:$PWD/wrapper:$PATH"
    colmap image_undistorter --image_path in/images --input_path in/sparse --output_path out \
      --output_type COLMAP --max_image_size 2000
    colmap patch_match_stereo --workspace_path out --workspace_format COLMAP \
      --PatchMatchStereo.geom_consistency true
    colmap stereo_fusion --workspace_path out --input_type geometric --output_path out/fused.ply
    colmap poisson_mesher --input_path out/fused.ply --output_path out/mesh.ply \
      --PoissonMeshing.depth 5 --PoissonMeshing.trim 0)");
  CHECK(shell.cloud().points.size() > 101 * 75 / 2);
  CHECK(fraction_on_plane(shell.cloud(), kNearPlane) > 0.95);
  CHECK(has_faces(shell.output / "mesh.ply"));

  // COLMAP drops half a pixel, which is 0.02 on this plane.
  shell.theirs(
      "stereo_fusion --workspace_path out --output_path out/fused.ply "
      "--StereoFusion.min_num_pixels 3");
  CHECK(shell.cloud().points.size() > 101 * 75 / 4);
  CHECK(fraction_on_plane(shell.cloud(), kNearPlane) > 0.9);
}

TEST_CASE("COLMAP's Delaunay mesher takes our cloud and its visibility", "[colmap]") {
  const ColmapShell shell;
  if (shell.lacks_colmap()) return skip("colmap is not installed");
  // The street, as the plane's flat cells make COLMAP's graph cut abort.
  run_pipeline("demo", "", shell.output,
               {"--set", "scene.views=4", "--set", "scene.width=96", "--set", "scene.height=72"});
  shell.ours("stereo_fusion --workspace_path out --output_path out/fused.ply");
  const Outcome meshing =
      shell.script("colmap delaunay_mesher --input_path out --output_path mesh.ply");
  if (meshing.err.find("requires CGAL") != std::string::npos)
    return skip("this colmap is built without CGAL");
  INFO(meshing.err);
  REQUIRE(meshing.status == 0);
  CHECK(has_faces(shell.folder / "mesh.ply"));
}

TEST_CASE("stereo and fusion work on COLMAP's undistorted photos", "[colmap]") {
  const ColmapShell shell({.radial = -0.1});
  if (shell.lacks_colmap()) return skip("colmap is not installed");
  shell.theirs(kUndistort);
  shell.ours(kStereo);
  shell.ours("stereo_fusion --workspace_path out --output_path out/fused.ply");
  CHECK(shell.cloud().points.size() > 101 * 75 / 2);
  CHECK(fraction_on_plane(shell.cloud(), kNearPlane) > 0.95);
}

TEST_CASE("COLMAP reads the models that fusion and adjustment write", "[colmap]") {
  const ColmapShell shell;
  if (shell.lacks_colmap()) return skip("colmap is not installed");
  shell.ours(kFuseExact);
  for (const std::string type : {"BIN", "TXT"}) {
    shell.ours(
        fmt::format("stereo_fusion --workspace_path in --output_type {0} --output_path {0}", type));
    shell.theirs(
        fmt::format("model_converter --input_path {} --output_path out --output_type BIN", type));
    const Model model = io::read_model(shell.output);
    CHECK(model.views.size() == 4);
    REQUIRE(model.points.size() == shell.cloud().points.size());
    CHECK(distance_from_plane(model.points.back().position) < 1e-5);
  }
  shell.ours("bundle_adjuster --input_path in/sparse --output_path adjusted");
  CHECK_THAT(shell.theirs("model_analyzer --path adjusted"),
             Has(fmt::format("Points: {}", shell.scene.model.points.size())));
}

TEST_CASE("bundle_adjuster works in place and leaves only the model", "[colmap]") {
  const ColmapShell shell;
  Model model = shell.scene.model;
  for (SparsePoint& point : model.points) point.position.z() += 0.1;
  const fs::path folder = shell.folder / "model";
  write_model(folder, model);
  const Names files = files_in(folder);
  const std::string log = shell.ours(
      "bundle_adjuster --input_path model --output_path model/ "
      "--BundleAdjustment.refine_extrinsics False --BundleAdjustment.refine_focal_length=off "
      "--BundleAdjustmentCeres.max_num_iterations 20 --BundleAdjustment.gradient_tolerance 1 "
      "--log_to_stderr 1");
  CHECK_THAT(log, Has("ignored: --BundleAdjustment.gradient_tolerance, --log_to_stderr\n"));
  CHECK(files_in(folder) == files);
  const Model adjusted = io::read_model(folder);
  CHECK(adjusted.views[2].centre().isApprox(model.views[2].centre(), 1e-12));
  CHECK(distance_from_plane(adjusted.points.front().position) < 1e-4);
}

TEST_CASE("patch_match_stereo honours its flags and mends a cut-off map", "[colmap]") {
  const ColmapShell shell;
  write_file(shell.output / "run.json", "mine");
  shell.ours(kUndistort);
  const std::string stereo = std::string(kStereo) +
                             "--PatchMatchStereo.geom_consistency 0 --PatchMatchStereo.filter 0 "
                             "--PatchMatchStereo.max_image_size 64 --PatchMatchStereo.depth_min -1 "
                             "--PatchMatchStereo.write_consistency_graph 1 "
                             "--PatchMatchStereo.gpu_index=-1 --PatchMatchStereo.window_step 2";
  CHECK_THAT(shell.ours(stereo), Has("ignored: --PatchMatchStereo.window_step\n"));
  const fs::path map = shell.output / "stereo/depth_maps/1.png.photometric.bin";
  const Image<float> depth = io::read_map(Stream(), map);
  CHECK(depth.width() == 64);
  CHECK(std::ranges::count(depth.values(), 0.F) < 64);
  CHECK(fs::exists(shell.output / "stereo/consistency_graphs/1.png.photometric.bin"));

  const Snapshot whole = snapshot(shell.output / "stereo");
  fs::resize_file(map, 100);
  shell.ours(stereo);
  CHECK(differences(whole, snapshot(shell.output / "stereo")) == Names{});
  CHECK(items_run(shell.record("out", "patch_match_stereo"), "save") == 1);

  const std::string fuse = "stereo_fusion --workspace_path out --output_path out/fused.ply ";
  CHECK_THAT(shell.ours(fuse, 2), Has("input_type to photometric"));
  shell.ours(fuse + "--input_type photometric");
  CHECK(fraction_on_plane(shell.cloud(), 2 * kNearPlane) > 0.9);
  CHECK(read_file(shell.output / "run.json") == "mine");
}

TEST_CASE("image_undistorter links and encodes as asked and spares the originals", "[colmap]") {
  ColmapShell shell;
  const fs::path link = shell.output / "images/1.png";
  for (const std::string policy : {"soft-link", "HARD_LINK"}) {
    fs::remove_all(shell.output / "images");
    shell.ours(kUndistort + ("--num_patch_match_src_images 2 --copy_policy " + policy));
    CHECK(fs::equivalent(link, shell.image(1)));
    CHECK(fs::is_symlink(link) == (policy == "soft-link"));
  }
  CHECK_THAT(read_file(shell.output / "stereo/patch-match.cfg"), Has("1.png\n__auto__, 2\n"));
  CHECK(fs::is_directory(shell.output / "stereo/normal_maps"));

  shell.scene.model.views[0].name = "0.jpg";
  shell.write();
  const Snapshot originals = snapshot(shell.input);
  const auto bytes_at = [&](const std::string& quality) {
    shell.ours(kUndistort + ("--max_image_size 80 --jpeg_quality " + quality));
    return fs::file_size(shell.output / "images/0.jpg");
  };
  CHECK(2 * bytes_at("20") < bytes_at("-1"));
  CHECK_THAT(shell.ours(kUndistort + std::string("--output_path in"), 2), Has("would be lost"));
  CHECK(differences(originals, snapshot(shell.input)) == Names{});
}

TEST_CASE("stereo_fusion shrinks maps and names the test that left nothing", "[colmap]") {
  const ColmapShell shell;
  shell.ours(kFuseExact + std::string("--StereoFusion.max_image_size 40"));
  CHECK(shell.cloud().points.size() < 2 * 40 * 30);
  CHECK(fraction_on_plane(shell.cloud(), 1e-5) == 1);
  const Outcome strict =
      shell.script(std::string("\"$EPILOOM\" colmap ") + kFuseExact +
                   "--StereoFusion.max_reproj_error 0 --StereoFusion.min_num_pixels 4");
  CHECK_THAT(strict.err, Has("gives no point: max_reproj_error rejects most"));
  for (int view = 0; view < 4; ++view) {
    std::fill_n(shell.scene.truth[view].depth.writable().data, 101 * 75, 4.F + float(view));
  }
  shell.write();
  CHECK_THAT(shell.ours(kFuseExact, 2),
             Has("max_depth_error rejects most") && Has("the cloud is empty"));
}

TEST_CASE("the lists and the box of a workspace limit the work", "[colmap]") {
  const ColmapShell shell;
  write_file(shell.folder / "list.txt", "0.png\n1.png\n2.png\n");
  shell.ours(kUndistort + std::string("--image_list_path list.txt"));
  CHECK(files_in(shell.output / "images") == Names{"0.png", "1.png", "2.png"});
  write_file(shell.output / "stereo/patch-match.cfg", "1.png\n0.png, 2.png\n");
  shell.ours(kStereo);
  CHECK(files_in(shell.output / "stereo/depth_maps") == Names{"1.png.geometric.bin"});
  const Image<float> depth = io::read_map(Stream(), map_file(shell.output, "depth", "1.png"));
  CHECK(std::ranges::count(depth.values(), 0.F) < 101 * 75 / 2);

  write_file(shell.input / "stereo/fusion.cfg", "1.png\n2.png\n3.png\n");
  write_file(shell.folder / "box.txt", "0 -9 0\n9 9 9\n");
  shell.ours(kFuseExact + std::string("--bbox_path box.txt"));
  CHECK(std::ranges::none_of(shell.cloud().points, [](const PlyPoint& point) {
    return point.position.x() < 0 || std::ranges::count(point.views, 0) > 0;
  }));
}

TEST_CASE("a project file gives flags that the command line overrides", "[colmap]") {
  const ColmapShell shell;
  fs::rename(shell.input, shell.folder / "a, ${b} c");
  write_file(
      shell.folder / "project.ini",
      "\xEF\xBB\xBFworkspace_path = a, ${b} c\r\ndatabase_path=x.db\r\n\r\n[Mapper]\r\na=1\r\n"
      "[StereoFusion]\r\nmask_path=\r\n\tmin_num_pixels=2 # few\r\nmax_normal_error=5\r\n");
  CHECK_THAT(shell.ours("stereo_fusion --project_path project.ini --output_path out/fused.ply "
                        "--StereoFusion.max_normal_error 7"),
             Has("ignored: --database_path\n"));
  const Json fuse = shell.record("a, ${b} c", "stereo_fusion")["pipeline"]["stages"]["fuse"];
  CHECK(fuse["min_num_pixels"].get<int>() == 2);
  CHECK(fuse["max_normal_error"].get<int>() == 7);
}

TEST_CASE("a wrong COLMAP command line is refused by name", "[colmap]") {
  const ColmapShell shell;
  const std::string fuse = kFuseExact;
  CHECK_THAT(shell.ours(fuse + "--StereoFusion.min_pixels 2", 2),
             Has(R"(did you mean "--StereoFusion.min_num_pixels")"));
  CHECK_THAT(shell.ours(fuse + "--StereoFusion.min_num_pixels many", 2),
             Has(R"(--StereoFusion.min_num_pixels: "many" is not a number)"));
  CHECK_THAT(shell.ours(fuse + "--input_type", 2), Has("--input_type needs a value"));
  CHECK_THAT(shell.ours("stereo_fusion --workspace_path in", 2), Has("--output_path is required"));
  CHECK_THAT(shell.ours("stereo_fusion -h"), Has("--StereoFusion.check_num_images"));
  for (const std::string& command : {fuse + "--workspace_format PMVS", std::string("mapper")}) {
    CHECK_THAT(shell.expect(2, "PATH=none \"$EPILOOM\" colmap " + command),
               Has("apt-get install colmap"));
  }
  CHECK_FALSE(fs::exists(shell.output));
}

}  // namespace epiloom::test
