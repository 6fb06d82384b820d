#include "io/colmap_model.hpp"

#include <fmt/format.h>

#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/property.hpp"
#include "support/workspace.hpp"

namespace epiloom::test {
namespace {

using io::ModelFormat;

/// Every field, with each double's exact bits.
std::string spell_out(const Model& model) {
  std::string text;
  const auto add = [&](auto... values) { ((text += fmt::format("{} ", std::move(values))), ...); };
  for (const Camera& camera : model.cameras) {
    add("\ncamera", camera.id, info(camera.model).name, camera.width, camera.height,
        fmt::join(camera.parameters, " "));
  }
  for (const View& view : model.views) {
    add("\nview", view.id, view.name, view.camera,
        fmt::join(view.camera_from_world.rotation.coeffs(), " "),
        fmt::join(view.camera_from_world.translation, " "));
    for (const Keypoint& at : view.keypoints) add(at.pixel.x(), at.pixel.y(), at.point_id);
  }
  for (const SparsePoint& point : model.points) {
    add("\npoint", point.id, fmt::join(point.position, " "), point.color.red, point.color.green,
        point.color.blue, point.error_px);
    for (const Sighting& sighting : point.track) add(sighting.view, sighting.keypoint);
  }
  return text;
}

Model any_model() {
  Model model;
  for (int i = any_int(1, 3); i > 0; --i) {
    Camera camera{static_cast<std::uint32_t>(i - 1), static_cast<CameraModel>(any_int(0, 17)),
                  any_int(1, 9000), any_int(1, 9000)};
    for (int k = 0; k < info(camera.model).parameter_count; ++k) {
      camera.parameters[k] = k < 4 ? any_real(1, 5000) : any_real(-1, 1);
    }
    model.cameras.push_back(camera);
  }
  const std::array names{"{}.jpg", "site 2 (4), #{}.jpg", "façade/été/{}.PNG"};
  for (int i = any_int(1, 4); i > 0; --i) {
    model.views.push_back({.id = UINT32_MAX - 7 * i,
                           .name = fmt::format(fmt::runtime(names.at(any_int(0, 2))), i),
                           .camera = any_int(1, int(model.cameras.size())) - 1,
                           .camera_from_world = any_pose(5e6)});
  }
  for (int i = any_int(0, 5); i > 0; --i) {
    SparsePoint point{(std::uint64_t(i) << 40U) + 1, any_vector(5e6),
                      Color::from(any_vector(255).cast<float>()), any_real(-1, 4)};
    for (int view = 0; view < model.view_count(); ++view) {
      std::vector<Keypoint>& keypoints = model.views[view].keypoints;
      const bool sees_it = any_int(0, 1) == 1;
      if (sees_it) point.track.push_back({view, static_cast<std::uint32_t>(keypoints.size())});
      keypoints.push_back({any_vector(9000).head<2>(), sees_it ? point.id : Keypoint::kNoPoint});
    }
    model.points.push_back(point);
  }
  return model;
}

/// A model as a person would type it.
struct TypedModel {
  Model read() const {
    const TempFolder folder;
    for (const auto& [name, content] : files) write_file(folder / (name + ".txt"), content);
    return io::read_model(folder.path());
  }
  void replace(const std::string& from, const std::string& to) {
    for (auto& entry : files) {
      std::string& content = entry.second;
      for (auto at = content.find(from); at != std::string::npos;
           at = content.find(from, at + to.size())) {
        content.replace(at, from.size(), to);
      }
    }
  }

  std::map<std::string, std::string> files{
      {"cameras", "# A comment\n3 SIMPLE_RADIAL 640 480 500.5 320 240 -0.1\n"},
      {"images",
       "9 2 0 0 0 1 2 3 3 first.jpg\n10.5 20.5 -1 30 40 77\n"
       "4 0 0 0 1 4 5 6 3 second.jpg\n\n"},
      {"points3D", "# Number of points: 1\n77 1.5 -2 3e2 255 128 0 0.25 9 1\n"}};
};

TEST_CASE("a text model reads as it was typed", "[colmap]") {
  CHECK(spell_out(TypedModel().read()) ==
        "\ncamera 3 SIMPLE_RADIAL 640 480 500.5 320 240 -0.1 0 0 0 0 0 0 0 0 0 0 0 0 "
        "\nview 9 first.jpg 0 0 0 0 1 1 2 3 10.5 20.5 18446744073709551615 30 40 77 "
        "\nview 4 second.jpg 0 0 0 1 0 4 5 6 "
        "\npoint 77 1.5 -2 300 255 128 0 0.25 0 1 ");
}

TEST_CASE("a text model reads the same however it was saved", "[colmap]") {
  TypedModel typed;
  SECTION("CRLF") { typed.replace("\n", "\r\n"); }
  SECTION("CR") { typed.replace("\n", "\r"); }
  SECTION("tabs") { typed.replace(" ", "\t"); }
  SECTION("trailing blanks") { typed.replace("\n", " \t\n"); }
  SECTION("commas after numbers") { typed.replace("2 0 0 0 1 2 3", "2, 0, 0, 0, 1, 2, 3,"); }
  SECTION("no last line") { typed.replace("second.jpg\n\n", "second.jpg"); }
  SECTION("a model name in lower case") { typed.replace("SIMPLE_RADIAL", "simple_radial"); }
  SECTION("whole numbers with a point") { typed.replace("640 480", "640.0 480.000"); }
  SECTION("a byte-order mark") {
    for (auto& entry : typed.files) entry.second.insert(0, "\xEF\xBB\xBF");
  }
  CHECK(spell_out(typed.read()) == spell_out(TypedModel().read()));
}

TEST_CASE("a wrong text model is refused with its file and line", "[colmap]") {
  const std::vector<std::array<std::string, 3>> cases{
      {"SIMPLE_RADIAL", "SIMPLE_RADAIL",
       R"(cameras.txt, line 2: unknown camera model "SIMPLE_RADA)"},
      {" -0.1", "", "cameras.txt, line 2: the line ends early"},
      {"-0.1", "-0.1 0.2", R"(cameras.txt, line 2: "0.2" is one field too many)"},
      {"500.5", "-500", "cameras.txt, line 2: the focal length is not positive"},
      {"500.5", "nan", "cameras.txt, line 2: a number is not finite"},
      {"640", "0", "cameras.txt, line 2: the size 0x480 is outside the limits"},
      {"640", "640.5", R"(cameras.txt, line 2: expected a whole number in range, found "640.5")"},
      {"1 2 3 3 first", "1 2,5 3 3 first", R"(images.txt, line 1: expected a number, found "2,5")"},
      {"9 2 0 0 0", "9 0 0 0 0", "images.txt, line 1: the quaternion has no direction"},
      {"3 second", "8 second", "images.txt, line 3: camera 8 is not in the cameras file"},
      {"4 0 0 0 1", "9 0 0 0 1", "images.txt, line 3: id 9 is used twice"},
      {"second.jpg", "./first.jpg", "images.txt, line 3: two images are named"},
      {"second.jpg", "../x.jpg", "does not name a file inside the image folder"},
      {"second.jpg", "a/.", "does not name a file inside the image folder"},
      {"second.jpg", "a\rb.jpg", "holds a line break"},
      {"second.jpg", "/x.jpg", "does not name a file inside the image folder"},
      {"10.5 20.5 -1 30 40 77\n", "", "each image needs a second line"},
      {"255 128", "256 128", "points3D.txt, line 2: expected a whole number in range"},
      {"0.25 9 1", "0.25 5 1", "points3D.txt, line 2: image 5 is not in the images file"},
      {"0.25 9 1", "0.25 9 2", "points3D.txt, line 2: image 9 has no observation 2"},
      {"77 1.5 -2 3e2 255 128 0 0.25 9 1\n", "", "fewer points than its header says"}};
  for (const auto& each : cases) {
    TypedModel typed;
    typed.replace(each[0], each[1]);
    CHECK_THAT(REFUSAL(typed.read()), Has(each[2]));
  }
}

TEST_CASE("frames give the views their poses and their order", "[colmap]") {
  TypedModel typed;
  typed.files["rigs"] = "1 2 CAMERA 3 CAMERA 5 1 0 0 0 1 0.5 0 0\n";
  typed.files["frames"] = "1 1 1 0 0 0 10 20 30 2 CAMERA 5 9 CAMERA 3 4\n";
  const Model model = typed.read();
  REQUIRE(model.view_count() == 2);
  CHECK(model.views[0].name == "second.jpg");
  CHECK(model.views[0].camera_from_world.translation == Vec3d(10, 20, 30));
  CHECK(model.views[1].camera_from_world.translation == Vec3d(-9.5, -20, 30));  // A half turn.
  CHECK(model.points.at(0).track.at(0).view == 1);

  const TempFolder folder;
  write_model(folder.path(), model, GENERATE(ModelFormat::binary, ModelFormat::text));
  CHECK(spell_out(io::read_model(folder.path())) == spell_out(model));
}

TEST_CASE("a binary model hides a text one and half a model is none", "[colmap]") {
  const TempFolder folder;
  Model model = TypedModel().read();
  write_model(folder.path(), model, ModelFormat::text);
  model.views[0].name = "binary.jpg";
  write_model(folder.path(), model, ModelFormat::binary);
  CHECK(io::read_model(folder.path()).views[0].name == "binary.jpg");
  fs::remove(folder / "images.bin");
  CHECK(io::read_model(folder.path()).views[0].name == "first.jpg");
  fs::remove(folder / "cameras.txt");
  CHECK_THAT(REFUSAL(io::read_model(folder.path())), Has("needs cameras, images and points3D"));
}

TEST_CASE("a model comes back from either form bit for bit", "[colmap][property]") {
  const TempFolder folder;
  const ModelFormat format = GENERATE(ModelFormat::binary, ModelFormat::text);
  check_property([&] {
    const Model model = any_model();
    write_model(folder.path(), model, format);
    RC_ASSERT(spell_out(io::read_model(folder.path())) == spell_out(model));
  });
}

TEST_CASE("a binary model that is cut off is refused", "[colmap][property]") {
  const TempFolder folder;
  check_property([&] {
    write_model(folder.path(), any_model());
    const fs::path file =
        io::model_file(folder.path(), io::kModelParts.at(any_int(0, 4)), ModelFormat::binary);
    fs::resize_file(file, any_int(1, int(fs::file_size(file))) - 1);
    RC_ASSERT(REFUSAL(io::read_model(folder.path())).starts_with(file.string()));
  });
}

TEST_CASE("a damaged model is refused or refers only to what it has", "[colmap][property]") {
  const TempFolder folder;
  const ModelFormat format = GENERATE(ModelFormat::binary, ModelFormat::text);
  check_property(
      [&] {
        write_model(folder.path(), any_model(), format);
        const fs::path file =
            io::model_file(folder.path(), io::kModelParts.at(any_int(0, 4)), format);
        write_file(file, any_damage(read_file(file)));
        Model model;
        const std::string refusal = REFUSAL(model = io::read_model(folder.path()));
        RC_ASSERT(refusal.empty() || refusal.starts_with(folder.path().string()));
        for (const View& view : model.views) {
          RC_ASSERT(view.camera < std::ssize(model.cameras));
          RC_ASSERT(std::abs(view.camera_from_world.rotation.norm() - 1) < 1e-12);
        }
        for (const SparsePoint& point : model.points) {
          RC_ASSERT(point.position.allFinite());
          for (const Sighting& seen : point.track) RC_ASSERT(seen.view < model.view_count());
        }
      },
      200);
}

}  // namespace
}  // namespace epiloom::test
