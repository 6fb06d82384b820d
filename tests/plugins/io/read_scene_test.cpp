// The formats, lists, masks and boxes that `read_scene` takes.

#include <fmt/format.h>

#include <regex>
#include <set>

#include "epiloom/restrict_depth.hpp"
#include "io/photo_file.hpp"
#include "io/scene_files.hpp"
#include "io/view_lists.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/images.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

struct LoadedScene {
  Scene scene;
  std::vector<ViewMask> masks;
};

LoadedScene load_scene(const fs::path& path, Json options = Json::object()) {
  options["path"] = path;
  StageRunner runner(cpu_device());
  const Scene scene = port<Scene>(runner.add("read_scene", options), "scene");
  return {scene, runner.job().run_for(scene.masks)};
}

/// As Windows editors and people save text.
std::string untidy(const std::string& text) {
  return "\xEF\xBB\xBF" + std::regex_replace(std::regex_replace(text, std::regex(" "), " \t"),
                                             std::regex("\n"), " \r\n\r\n");
}

/// Black left of column `edge`, and else the darkest grey.
void write_mask(const fs::path& path, Shape shape, int edge) {
  const Photo mask =
      make_photo(shape, [&](int x, int) { return Color::from(Vec3f::Constant(x < edge ? 0 : 1)); });
  write_file(path, png_file(mask, {1, 8}));
}

int masked_columns(const ViewMask& mask) {
  return int(std::ranges::count(mask.values(), 0)) / mask.height();
}

bool same_pose(const Rigid3d& a, const Rigid3d& b, double tolerance) {
  return a.rotation.angularDistance(b.rotation) < tolerance &&
         (a.translation - b.translation).norm() < tolerance;
}

BACKEND_TEST_CASE("masks and bounds clear exactly their pixels", "[scenes]") {
  const Vec3d offset(5e6, 4e5, 250);
  const SceneData near = plane_scene({.views = 2});
  StageRunner runner(device);
  Scene scene = runner.hold(plane_scene({.views = 2, .offset = offset}));
  DepthMaps depth = runner.hold(near.truth);
  Planner& planner = runner.job().add_stage({.id = "restrict"});
  CHECK(restrict_depth(planner, scene, depth).maps[0].index == depth.maps[0].index);

  const ViewMask mask(Stream(), {202, 150});  // Twice the map's size.
  for (int i = 0; i < 202 * 150; ++i) mask.writable()[i] = i % 202 < 60 ? 0 : 255;
  const ViewMask ones(Stream(), {101, 75, 1});
  std::fill_n(ones.writable().data, 101 * 75, 1);
  depth.source_use = {runner.hold(SourceUse{ones, ones}), {}};
  scene.masks = {runner.hold(mask), {}};
  const Eigen::AlignedBox3d box(Vec3d(-9, -0.503, 0), Vec3d(0.707, 9, 4.201));
  scene.bounds = Box{box.min() + offset, box.max() + offset};
  const DepthMaps kept = restrict_depth(planner, scene, depth);
  SourceUse use;
  runner.job()
      .add_stage({.id = "use", .runs_on_cuda = false})
      .add_measurement({.needs = {kept.source_use[0]}},
                       [&](Task& task) { use = task.get(kept.source_use[0]); });
  const std::vector<DepthMap> maps = runner.job().run_for(kept.maps);

  for (int view = 0; view < 2; ++view) {
    int wrong = 0;
    int inside = 0;
    for (int i = 0; i < 101 * 75; ++i) {
      const Vec3d point =
          hit_plane(near.model.views[view],
                    near.model.camera_of(view).pinhole().ray_through_centre(i % 101, i / 101));
      if (box.contains(point + Vec3d::Constant(1e-5)) !=
          box.contains(point - Vec3d::Constant(1e-5)))
        continue;  // On the border, to a float's precision.
      const bool keep = box.contains(point) && (view == 1 || i % 101 >= 30);
      inside += keep;
      wrong += maps[view].depth.view()[i] != (keep ? near.truth[view].depth.view()[i] : 0);
      wrong += (maps[view].normals.view()(i % 101, i / 101, 2) != 0) != keep;
      wrong += view == 0 && (use.consistent.view()[i] != 0) != keep;
    }
    CHECK(wrong == 0);
    CHECK((inside > 500 && inside < 6000));
  }
}

TEST_CASE("masks are found by each naming and never stretched", "[scenes]") {
  PlaneRun plane({.views = 5, .width = 100, .height = 76});
  for (View& view : plane.scene.model.views) view.name = "s/v" + view.name.substr(0, 1) + ".jpg";
  plane.write();
  const fs::path masks = plane.input / "masks";
  write_mask(masks / "other.png", {100, 76}, 1);
  CHECK_THAT(REFUSAL(load_scene(plane.input)), Has("none of its files is the mask"));
  CHECK(load_scene(plane.input, {{"use_masks", false}}).masks.empty());

  write_mask(masks / "s/v0.jpg.png", {100, 76}, 10);
  write_mask(masks / "s/v0.png", {100, 76}, 99);
  write_mask(masks / "s/V1.PNG", {100, 76}, 11);
  write_mask(masks / "s/v2.mask.png", {100, 76}, 12);
  write_mask(masks / "s/v3.png", {50, 38}, 7);
  const std::vector<ViewMask> found = load_scene(plane.input).masks;
  REQUIRE(found.size() == 5);
  CHECK(std::vector{masked_columns(found[0]), masked_columns(found[1]), masked_columns(found[2]),
                    masked_columns(found[3])} == std::vector{10, 11, 12, 14});
  CHECK(found[4].empty());

  write_mask(masks / "s/v4.png", GENERATE(Shape{50, 50}, Shape{104, 79}), 7);
  CHECK_THAT(REFUSAL(load_scene(plane.input)), Has("v4.png: it is ") && Has("its photo is 100x76"));
}

TEST_CASE("masks and a box reach the cloud and the written workspace", "[scenes]") {
  const PlaneRun plane({.radial = -0.1});
  plane.write();
  for (int view = 0; view < 3; ++view) {
    write_mask(plane.input / fmt::format("masks/{}.png", view), {101, 75}, view == 0 ? 101 : 0);
  }
  const Json record = plane.run("dense", {"--set", "scene.bounding_box=-9 0 0 9 9 9"});
  CHECK(metric(record, "scene", "masks") == 3);
  CHECK(std::ranges::all_of(plane.cloud().points, [](const PlyPoint& point) {
    return point.position.y() > -1e-5 && std::ranges::count(point.views, 0) == 0;
  }));
  const std::vector<ViewMask> masks = load_scene(plane.output).masks;
  CHECK(masked_columns(masks.at(0)) == masks[0].width());
  CHECK(masked_columns(masks.at(3)) == 0);

  plane.run("dense", {"--set", "scene.use_masks=false"});
  CHECK(masked_columns(load_scene(plane.output).masks.at(0)) == 0);
}

TEST_CASE("a photo is not its own mask", "[scenes]") {
  const PlaneRun plane({.views = 2});
  plane.write();
  write_mask(plane.input / "images/1.mask.png", {101, 75}, 5);
  const auto masks = load_scene(plane.input, {{"mask_path", plane.input / "images"}}).masks;
  CHECK(masks.at(0).empty());
  CHECK(masked_columns(masks.at(1)) == 5);
}

TEST_CASE("patch-match.cfg and lists and boxes read alike however they are saved", "[scenes]") {
  Model model = plane_scene({.views = 5, .width = 16, .height = 16}).model;
  const std::string clean =
      "0.png\n__auto__, 7\n# No.\n1.png\n3.png, 0.png;1.png\n2.png\n__all__\n";
  const std::string shouted = "0.PNG\n__AUTO__,7\n1.png\n./3.Png , 0.png\n2.png\n__ALL__";
  io::apply_stereo_config(Names{clean, untidy(clean), shouted}[GENERATE(0, 1, 2)], model);
  CHECK(model.views[0].source_count == 7);
  CHECK(model.views[0].sources.empty());
  CHECK(model.views[1].sources == std::vector{3, 0});
  CHECK(model.views[2].sources == std::vector{0, 1, 3, 4});
  CHECK(model.views[3].source_count == 0);
  CHECK_THAT(REFUSAL(io::apply_stereo_config("0.png\n9.png", model)),
             Has("line 2: the model has no image \"9.png\""));
  CHECK_THAT(REFUSAL(io::apply_stereo_config("0.png\n", model)), Has("needs a line of sources"));

  CHECK(io::parse_view_list(untidy("4.PNG\n1.png\n"), model).listed ==
        std::vector{false, true, false, false, true});
  CHECK_THAT(REFUSAL(io::parse_view_list("x.png", model)), Has("names none"));
  CHECK(io::parse_box(untidy("-1 -2 -3\n4 5 6\n")).highest == Vec3d(4, 5, 6));
  CHECK(io::parse_box("-1,-2,-3,4,5,6.5").highest == Vec3d(4, 5, 6.5));
  CHECK_THAT(REFUSAL(io::parse_box("0 1 0 1 0 1")), Has("the box is empty"));
}

TEST_CASE("a model and photos from other folders narrow to an image list", "[scenes]") {
  const PlaneRun plane;
  write_workspace(plane.input, plane.scene, "model/0");
  fs::remove(plane.image(0));
  fs::rename(plane.input / "images", plane.folder / "photos");
  write_file(plane.folder / "list", "3.png\nunregistered.png\n1.png\n");
  const Scene scene = load_scene("unused", {{"model_path", plane.input / "model"},
                                            {"image_path", plane.folder / "photos"},
                                            {"image_list_path", plane.folder / "list"}})
                          .scene;
  CHECK(scene.files == std::vector{plane.folder / "photos/1.png", plane.folder / "photos/3.png"});
}

TEST_CASE("a view keeps its depth when its sources are not listed", "[scenes]") {
  const PlaneRun plane({.views = 5});
  plane.write();
  fs::remove(plane.image(4));
  write_file(plane.folder / "cfg", "1.png\n0.png, 2.png, 3.png\n");
  StageRunner runner(cpu_device());
  const Ports read = runner.add(
      "read_scene", {{"path", plane.input}, {"stereo_config_path", plane.folder / "cfg"}});
  Scene scene = port<Scene>(read, "scene");
  auto model = std::make_shared<Model>(*scene.model);
  model->views[1].depth_range = plane.scene.model.views[1].depth_range;
  scene.model = model;
  const auto maps = runner.job().run_for(
      port<DepthMaps>(runner.add("patchmatch", Json::object(), {{"scene", scene}}), "depth").maps);
  REQUIRE(maps.size() == 4);
  CHECK((maps[0].depth.empty() && maps[2].depth.empty() && maps[3].depth.empty()));
  int right = 0;
  for (int i = 0; i < 101 * 75; ++i) {
    right += std::abs(maps[1].depth.view()[i] - plane.scene.truth[1].depth.view()[i]) < kNearPlane;
  }
  CHECK(right > 0.6 * 101 * 75);
}

TEST_CASE("fusion.cfg chooses the maps and keeps the model's image indices", "[scenes]") {
  const PlaneRun plane({.views = 5});
  plane.write();
  fs::remove(plane.image(0));
  write_file(plane.folder / "cfg", "4.png\n1.png\n3.png\n");
  const Json record =
      plane.run("fuse", {"--set", "scene.fusion_config_path=" + (plane.folder / "cfg").string()});
  CHECK(record.at("warnings").dump() == "[]");
  std::set<std::uint32_t> seen;
  for (const PlyPoint& point : plane.cloud().points)
    seen.insert(point.views.begin(), point.views.end());
  CHECK(seen == std::set<std::uint32_t>{1, 3, 4});
}

TEST_CASE("an MVSNet folder gives poses and sources and each form of range", "[scenes]") {
  const TempFolder folder;
  const std::string cam =
      "Extrinsic\n0 -1 0 1\n1 0 0 2\n0 0 1 3\n0 0 0 1\n\nintrinsic\n50 0 16\n0 51 12\n0 0 1\n\n";
  const bool is_clean = GENERATE(true, false);
  const auto save = [&](const std::string& name, const std::string& text) {
    write_file(folder / name, is_clean ? text : untidy(text));
  };
  const Names depth_lines{"2 0.5\n", "2 0.5 11\n", "2 0.5 192.000000 8\n", "2 9\n"};
  for (int view = 0; view < 4; ++view) {
    save(fmt::format("cams/{:08}_cam.txt", view), cam + depth_lines[view]);
    write_mask(folder / fmt::format("images/{:08}.PNG", view), {32, 24}, 0);
  }
  save("pair.txt", "3\n0\n3 2 9.5 1 4 3 0\n1\n1 0 1\n2\n0\n");
  const Model model = *load_scene(folder.path()).scene.model;
  REQUIRE(model.view_count() == 4);
  CHECK(model.cameras.size() == 1);
  CHECK(model.cameras[0].pinhole().fy_px == 51);
  CHECK((model.views[0].camera_from_world * Vec3d(1, 0, 0)).isApprox(Vec3d(1, 3, 3)));
  CHECK(model.views[0].sources == std::vector{2, 1});
  for (int view = 0; view < 4; ++view) {
    CHECK(model.views[view].depth_range.far == std::array{97.5, 7.0, 8.0, 9.0}[view]);
  }
  write_mask(folder / "images/00000000.PNG", {128, 96}, 0);
  CHECK_THAT(REFUSAL(load_scene(folder.path())), Has("is for another image size than 128x96"));
}

TEST_CASE("transforms.json is read exactly or refused", "[scenes]") {
  const TempFolder folder;
  const fs::path path = folder / "set/transforms.json";
  const Json pose = Json::parse("[[1,0,0,1],[0,1,0,2],[0,0,1,3],[0,0,0,1]]");
  Json file{{"fl_x", 40}, {"k1", 0.1}, {"ply_file_path", "seed.ply"}};
  file["applied_transform"] = Json::parse("[[1,0,0,0],[0,0,1,0],[0,-1,0,0]]");
  file["frames"][0] = {{"file_path", "..\\far\\a"}, {"transform_matrix", pose}, {"k3", 0.3}};
  file["frames"][1] = {{"file_path", folder / "set/a.png"},
                       {"transform_matrix", pose},
                       {"mask_path", "m.png"},
                       {"fl_x", 45}};
  for (const char* name : {"far/a.png", "set/a.png", "set/m.png"})
    write_mask(folder / name, {32, 24}, 3);
  write_file(folder / "set/seed.ply",
             "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\n"
             "property float z\nend_header\n1 2 3\n");
  write_file(path, untidy(file.dump(1)));
  const auto [scene, masks] = load_scene(GENERATE(true, false) ? path : path.parent_path());
  const Model& model = *scene.model;
  CHECK(Names{model.views[0].name, model.views[1].name} == Names{"far/a.png", "set/a.png"});
  CHECK(model.camera_of(0).model == CameraModel::full_opencv);
  CHECK(model.camera_of(0).parameters == std::array<double, 16>{40, 40, 16, 12, 0.1, 0, 0, 0, 0.3});
  CHECK(model.camera_of(1).parameters == std::array<double, 16>{45, 45, 16, 12, 0.1});
  CHECK(model.views[0].centre().isApprox(Vec3d(1, -3, 2)));
  CHECK(model.points.at(0).position.isApprox(Vec3d(1, -3, 2)));
  CHECK(masks.at(0).empty());
  CHECK(masked_columns(masks.at(1)) == 3);

  const auto refusal = [&](const char* pointer, const Json& value) {
    Json changed = file;
    changed[Json::json_pointer(pointer)] = value;
    write_file(path, changed.dump());
    return REFUSAL(load_scene(path));
  };
  CHECK_THAT(refusal("/k4", 0.1), Has("frame 1: k4 is not 0"));
  CHECK_THAT(refusal("/frames/1/file_path", "../far/a.png"), Has("two frames show"));
  CHECK_THAT(refusal("/frames/1/transform_matrix/0/0", -1), Has("it mirrors or shears"));
  CHECK_THAT(refusal("/w", 64), Has("it is 32x24, but camera 1 is 64x24"));
  write_file(path, std::string(100'000, '[') + std::string(100'000, ']'));
  CHECK_THAT(REFUSAL(load_scene(path)), Has("nested over 32 deep"));
}

TEST_CASE("the MVSNet and Nerfstudio samples hold their COLMAP model", "[scenes][samples]") {
  const auto folder = find_sample("colmap_text");
  if (!folder) return;
  const Model colmap = io::read_model(*folder);
  const io::SceneFiles mvsnet = io::read_mvsnet(folder->parent_path() / "mvsnet");
  const io::SceneFiles nerf =
      io::read_transforms(folder->parent_path() / "nerfstudio/transforms.json");
  REQUIRE((mvsnet.views.size() == 4 && nerf.views.size() == 4));
  for (const View& view : colmap.views) {
    CHECK(same_pose(mvsnet.model.views.at(view.id - 1).camera_from_world, view.camera_from_world,
                    1e-6));
    const auto frame = std::ranges::find(nerf.model.views, view.name, &View::name);
    REQUIRE(frame != nerf.model.views.end());
    CHECK(same_pose(frame->camera_from_world, view.camera_from_world, 1e-9));
  }
  const View& first = mvsnet.model.views[0];
  CHECK(first.sources == std::vector{1, 2, 3});
  CHECK((first.depth_range.near == 9.349504 && first.depth_range.far == 41.753256));
  CHECK(mvsnet.views[0].camera({1919, 1079}).pinhole().cx_px == 959.5);
  CHECK(nerf.model.views[0].name == "01.jpg");
  CHECK(nerf.views[0].camera({}).pinhole().fx_px == 1847.53);
}

TEST_CASE("the Blender samples have their pose and focal length", "[scenes][samples]") {
  const auto folder = find_sample("nerf_blender");
  if (!folder) return;
  const auto [scene, masks] = load_scene(*folder);
  const Vec3d centre(-0.0537983, 3.8454704, 1.2080823);
  CHECK((scene.model->views.at(0).centre() - centre).norm() < 1e-7);
  CHECK_THAT(scene.model->camera_of(0).pinhole().fx_px, WithinAbs(69.4444, 1e-4));
  CHECK((masks.at(0).view()(0, 0) == 0 && masks[0].view()(25, 25) == 255));  // From its alpha.
  const io::SceneFiles per_frame =
      io::read_transforms(folder->parent_path() / "nerf_per_frame/transforms.json");
  CHECK((per_frame.model.views.at(0).centre() - centre).norm() < 1e-7);
  const Camera camera = per_frame.views[0].camera({});
  CHECK((camera.width == 50 && camera.pinhole().fx_px == 50 && camera.pinhole().fy_px == 50));
}

}  // namespace
}  // namespace epiloom::test
