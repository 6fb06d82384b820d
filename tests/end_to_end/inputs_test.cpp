// The workspaces that users bring, sound and faulty.

#include "io/photo_file.hpp"
#include "support/catch.hpp"
#include "support/images.hpp"
#include "support/plane_run.hpp"

namespace epiloom::test {
namespace {

TEST_CASE("a georeferenced model gives the cloud that it gives at the origin", "[inputs]") {
  const Vec3d offset(5e6, 4e5, 250);
  const PlaneRun near;
  const PlaneRun far({.offset = offset});
  near.write();
  far.write();
  // Doubles hold the far poses to 1e-9, which may change a float's last bit, and with that a few
  // choices of the random search.
  near.run("dense");
  far.run("dense");
  const auto count = double(near.cloud().points.size());
  CHECK_THAT(double(far.cloud().points.size()), WithinAbs(count, 0.02 * count));
  CHECK_THAT(fraction_on_plane(far.cloud(), kNearPlane, offset),
             WithinAbs(fraction_on_plane(near.cloud(), kNearPlane), 0.02));

  far.run("fuse");  // From exact maps, so what is left is the file's precision.
  CHECK(far.cloud().has_doubles);
  CHECK(fraction_on_plane(far.cloud(), 1e-5, offset) == 1);
}

TEST_CASE("pixels that are not finite are counted and reach no point", "[inputs]") {
  const PlaneRun plane;
  const DepthMap& map = plane.scene.truth[1];
  map.depth.writable()(10, 10) = NAN;
  map.depth.writable()(50, 30) = INFINITY;
  map.depth.writable()(51, 30) = -INFINITY;
  map.normals.writable()(60, 40, 2) = NAN;
  map.normals.writable()(61, 40, 0) = INFINITY;
  store_vector(map.normals.writable(), 62, 40, Vec3f::Zero());
  store_vector(map.normals.writable(), 63, 40, 7 * load_vector(map.normals.view(), 63, 40));
  plane.write();
  // With 1, even a pixel that no other view agrees with makes a point.
  const Json record =
      plane.run("fuse", {"--set", GENERATE("fuse.min_num_pixels=1", "fuse.min_num_pixels=3")});
  CHECK(metric(record, "depth", "pixels_not_finite") == 5);
  CHECK_THAT(record.at("warnings").dump(), Has("1.png.geometric.bin: ignored 5 pixels"));
  const PlyCloud cloud = plane.cloud();
  CHECK(fraction_on_plane(cloud, 1e-5) == 1);
  CHECK(std::ranges::all_of(cloud.points, [](const PlyPoint& point) {
    return std::abs(point.normal.norm() - 1) < 1e-6;
  }));
}

TEST_CASE("fuse takes the maps that are there and says how many", "[inputs]") {
  const PlaneRun plane;
  plane.write();
  CHECK_THAT(plane.refusal("fuse", {"--set", "depth.input_type=photometric"}),
             Has("set input_type to geometric"));
  fs::remove(map_file(plane.input, "depth", "3.png"));
  CHECK_THAT(plane.run("fuse").at("warnings").dump(), Has("only 3 of 4 views"));
  CHECK(fraction_on_plane(plane.cloud(), 1e-5) == 1);
}

TEST_CASE("an empty cloud is a failure and no file", "[inputs]") {
  const PlaneRun plane({.views = 2});
  std::fill_n(plane.scene.truth[0].depth.writable().data, 101 * 75, 1.F);
  plane.write();
  const Outcome outcome = run_program(run_command("fuse", plane.input, plane.output));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Has("the cloud is empty"));
  CHECK(snapshot(plane.output).empty());
}

TEST_CASE("names keep their spaces and accents and subfolders", "[inputs]") {
  const Names names{"site 2 (4).jpg", "façade été.png", "left/a.png", "right/deep/a.png"};
  PlaneRun plane;
  plane.input = plane.folder / "relevé 1";
  plane.output = plane.folder / "résultat (1)";
  for (int view = 0; view < 4; ++view) plane.scene.model.views[view].name = names[view];
  plane.write();
  plane.run("dense", {"--set", GENERATE("save_views.format=binary", "save_views.format=text")});

  const Model model = io::read_model(plane.output / "sparse");
  for (int view = 0; view < 4; ++view) {
    const std::string& name = names[view];
    INFO(name);
    CHECK(model.views.at(view).name == name);
    CHECK(hash_file(plane.output / "images" / name) == hash_file(plane.image(view)));
    CHECK(fs::exists(map_file(plane.output, "normal", name)));
    CHECK_THAT(read_file(plane.output / "stereo/patch-match.cfg"), Has(name + "\n__auto__"));
  }
  CHECK(run_pipeline("fuse", plane.output, plane.folder / "again").at("warnings").empty());
  CHECK(fraction_on_plane(read_ply(plane.folder / "again/fused.ply"), kNearPlane) > 0.95);
}

TEST_CASE("a name that is not UTF-8 is carried through and reused", "[inputs]") {
  PlaneRun plane;
  plane.input = plane.folder / "relev\xE9";
  plane.scene.model.views[0].name = "caf\xE9.png";
  plane.write();
  plane.run("dense");
  CHECK(fs::exists(map_file(plane.output, "depth", "caf\xE9.png")));
  CHECK(items_run(plane.run("dense"), "save_depth") == 0);
}

TEST_CASE("every unreadable image is listed and can be left out", "[inputs]") {
  const PlaneRun plane({.views = 7});
  plane.write();
  fs::remove(plane.image(0));
  fs::resize_file(plane.image(2), 0);
  fs::resize_file(plane.image(4), fs::file_size(plane.image(4)) / 2);
  write_file(plane.image(6), "<html>");
  CHECK_THAT(plane.refusal("dense"),
             Has("4 of 7 images cannot be used") && Has("0.png: No such file") &&
                 Has("2.png: the file is empty") && Has("4.png: the file is cut off") &&
                 Has("6.png: it is not a JPEG") && Has("allow_missing_files"));

  const Json record = plane.run("dense", {"--set", "scene.allow_missing_files=true"});
  CHECK(record.at("warnings").size() == 4);
  CHECK(read_file(plane.output / "stereo/fusion.cfg") == "1.png\n3.png\n5.png\n");
  CHECK(io::read_model(plane.output / "sparse").view_count() == 3);
  CHECK(fraction_on_plane(plane.cloud(), kNearPlane) > 0.95);
}

TEST_CASE("an image of another size than its camera is refused with both", "[inputs]") {
  PlaneRun plane;
  plane.scene.photos[1] = make_photo({50, 37}, [](int, int) { return Color{}; });
  plane.scene.photos[2] = make_photo({75, 101}, [](int, int) { return Color{}; });
  plane.write();
  CHECK_THAT(plane.refusal("dense", {"--set", "scene.allow_missing_files=true"}),
             Has("1.png: it is 50x37, but camera 1 is 101x75; was it resized") &&
                 Has("2.png: it is 75x101, but camera 1 is 101x75; only the turned size fits"));
}

TEST_CASE("an EXIF rotation tag turns nothing and is not passed on", "[inputs]") {
  PlaneRun plane;
  plane.scene.model.views[1].name = "1.jpg";
  plane.write();
  plane.run("dense");
  const Snapshot untagged = snapshot(plane.output);
  fs::remove_all(plane.output);
  write_file(plane.image(1), with_exif_orientation(read_file(plane.image(1)), 6));
  plane.run("dense");
  CHECK(differences(untagged, snapshot(plane.output)) == Names{"images/1.jpg"});
  const io::PhotoInfo written = io::check_photo(Stream(), read_file(plane.output / "images/1.jpg"));
  CHECK(written.shape == Shape{101, 75});
  CHECK_FALSE(written.has_turning_tag);
}

TEST_CASE("grey and RGBA and 16-bit images give the result of 8-bit colour", "[inputs]") {
  PlaneRun plane;
  std::vector<Photo>& photos = plane.scene.photos;
  photos[0] = make_photo(photos[0].shape(), [&](int x, int y) {
    return Color::from(Vec3f::Constant(photos[0].view()(x, y).green));
  });
  plane.scene.model.views[3].name = "3.tif";
  plane.write();
  plane.run("dense");
  const Snapshot plain = snapshot(plane.output);
  fs::remove_all(plane.output);
  write_file(plane.image(0), png_file(photos[0], {1, 16}));
  write_file(plane.image(1), png_file(photos[1], {4, 8}));
  write_file(plane.image(2), png_file(photos[2], {3, 16}));
  write_file(plane.image(3), tiff_file(photos[3], {4, 16}));
  plane.run("dense");
  CHECK(differences(plain, snapshot(plane.output)) ==
        Names{"images/0.png", "images/1.png", "images/2.png", "images/3.tif"});
}

TEST_CASE("the mapper's output is found in sparse/0 and undistorted", "[inputs]") {
  const PlaneRun plane({.radial = -0.3});
  write_workspace(plane.input, plane.scene, "sparse/0");
  const Outcome outcome = run_program(run_command("dense", plane.input, plane.output));
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.err, Has("model in " + (plane.input / "sparse/0").string()));
  const Camera camera = io::read_model(plane.output / "sparse").cameras.at(0);
  CHECK(camera.model == CameraModel::pinhole);
  CHECK(io::check_photo(Stream(), read_file(plane.output / "images/0.png")).shape ==
        Shape{camera.width, camera.height});
  // The distortion moves the corners by 7 pixels, which would bend the plane far more than this.
  CHECK(fraction_on_plane(plane.cloud(), kNearPlane) > 0.95);
}

TEST_CASE("a workspace that cannot be reconstructed is refused before any work", "[inputs]") {
  PlaneRun plane({.views = 2});
  Model& model = plane.scene.model;
  std::string cause;
  SECTION("no folder") { cause = "in: there is no such folder"; }
  SECTION("no model") {
    write_workspace(plane.input, plane.scene, "model");
    cause = "neither sparse/ nor sparse/0/ holds a COLMAP model";
  }
  SECTION("a model that is cut off") {
    plane.write();
    fs::resize_file(plane.input / "sparse/images.bin", 200);
    cause = "images.bin, record 1 of 2: the file is cut off";
  }
  SECTION("no images") {
    write_model(plane.input / "sparse", {model.cameras});
    cause = "the model has no images";
  }
  CHECK_THAT(plane.refusal("dense"), Has(cause));
}

}  // namespace
}  // namespace epiloom::test
