#include <fmt/format.h>

#include "epiloom/bundle_collection.hpp"
#include "epiloom/registration.hpp"
#include "epiloom/rgbd.hpp"
#include "epiloom/stereo_collections.hpp"
#include "io/photo_file.hpp"
#include "scenes/poses.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/folder.hpp"
#include "support/stages.hpp"

namespace epiloom::test {
namespace {

using Figures = std::map<std::string, double>;
constexpr float kNone = kNoDisparity;

class Scoring : public StageRunner {
 public:
  Scoring() : StageRunner(cpu_device()) {}

  Figures score(const std::string& type, const Ports& inputs,
                const Json& options = Json::object()) {
    add(type, options, inputs);
    job().run();
    return job().status().stages.back().metrics;
  }
  template <class T>
  Pending<Held<T>> hold_value(const T& value) {
    return hold(Held<T>{Array<T>::copy_of(Stream(), std::span(&value, 1)).buffer()});
  }
  /// What a reader finds in `folder`.
  std::any read_truth(const std::string& type, const Ports& inputs = {}) {
    return add(type, {{"path", folder.path().string()}}, inputs).at("truth");
  }

  TempFolder folder;
};

template <class T>
Image<T> image_of_rows(const std::vector<T>& values, int rows = 1) {
  Image<T> image(Stream(), {int(values.size()) / rows, rows});
  std::ranges::copy(values, image.writable().data);
  return image;
}

void write_deep_png(const fs::path& path, const std::vector<std::uint16_t>& values) {
  write_file(path, io::encode_png(image_of_rows(values).buffer()));
}

/// Views of 8x1 pixels at the origin, named 0, 1 and so on. Pixel x looks along (x + 0.5, 0, 1).
Scene row_scene(Scoring& scoring, int views) {
  SceneData scene{{.cameras = {Camera::from(1, {1, 1, 0, 0.5}, 8, 1)}}};
  for (int view = 0; view < views; ++view)
    scene.model.views.push_back({.name = std::to_string(view)});
  return scoring.hold(scene);
}

/// The first view's truth is 2, except in the last two pixels.
Figures dense_figures(const std::vector<std::vector<float>>& estimates,
                      const std::vector<Vec3f>& positions, int confirmed = 0) {
  Scoring scoring;
  write_deep_png(scoring.folder / "truth/0.png", {50, 50, 50, 50, 50, 50, 0, 0});
  write_file(scoring.folder / "truth/scale.txt",
             "\xEF\xBB\xBF"
             "25\r\n");
  const Scene scene = row_scene(scoring, max(int(estimates.size()), 1));
  std::vector<DepthMap> maps(estimates.size());
  for (std::size_t i = 0; i < maps.size(); ++i) {
    if (!estimates[i].empty()) maps[i].depth = image_of_rows(estimates[i]);
  }
  std::vector<CloudPoint> points(positions.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i].position = positions[i] - Vec3f::UnitZ();
  const CloudChunk chunk{Array<CloudPoint>::copy_of(Stream(), points)};
  return scoring.score("score_dense",
                       {{"scene", scene},
                        {"depth", scoring.hold(maps)},
                        {"cloud", Cloud{{{Vec3d::UnitZ(), scoring.hold(chunk)}}}},
                        {"truth", scoring.read_truth("read_true_depth", {{"scene", scene}})}},
                       {{"confirmed", confirmed}});
}

TEST_CASE("depth is scored where it is known, at each tolerance", "[metrics]") {
  const Figures figures = dense_figures({{2, 2.019F, 1.995F, 2.021F, 1, 0, 5, 0}}, {});
  CHECK(figures.at("depth_precision_1%") == Approx(100 * 3.0 / 5));
  CHECK(figures.at("depth_recall_1%") == Approx(100 * 3.0 / 6));
  CHECK(figures.at("depth_f1_1%") == Approx(100 * 6.0 / 11));
  CHECK(figures.at("depth_recall_0.5%") == Approx(100 * 2.0 / 6));
  CHECK(figures.at("depth_recall_0.1%") == Approx(100 * 1.0 / 6));
  CHECK(figures.at("cloud_f1_1%") == 0);

  CHECK(dense_figures({{2, 0, 2, 0}}, {}).at("depth_recall_1%") == Approx(100 * 4.0 / 6));
  CHECK(dense_figures({std::vector<float>()}, {}).at("depth_f1_1%") == 0);
  CHECK_THAT(REFUSAL(dense_figures({}, {})), Has("belong to another scene"));
}

TEST_CASE("only the depths that enough views confirm are scored", "[metrics]") {
  const std::vector<std::vector<float>> maps{
      {2, 2, 2, 2, 2, 2, 0, 0}, {2, 2, 2, 3, 0, 0, 0, 0}, {2, 0, 0, 0, 2, 0, 0, 0}};
  CHECK(dense_figures(maps, {}, 1).at("depth_recall_1%") == Approx(100 * 4.0 / 6));
  CHECK(dense_figures(maps, {}, 2).at("depth_recall_1%") == Approx(100 * 1.0 / 6));
}

TEST_CASE("a cloud is judged on and in front of the true surface", "[metrics]") {
  // 0.75% from the first true point, which is the one sample of recall; on the surface; in front of
  // it; and three that cannot be judged: behind it, where there is none, and behind the camera.
  const Figures figures = dense_figures(
      {{0}}, {{1, 0, 2.015F}, {9, 0, 2}, {2.5, 0, 1}, {7.5, 0, 3}, {15, 0, 2}, {-1, 0, -2}});
  CHECK(figures.at("points") == 6);
  CHECK(figures.at("cloud_precision_1%") == Approx(100 * 2.0 / 3));
  CHECK(figures.at("cloud_recall_1%") == 100);
  CHECK(figures.at("cloud_f1_1%") == Approx(80));
  CHECK(figures.at("cloud_precision_0.5%") == Approx(50));
  CHECK(figures.at("cloud_recall_0.5%") == 0);
}

Figures disparity_figures(const std::string& file, const std::string& content,
                          const Image<float>& estimate) {
  Scoring scoring;
  write_file(scoring.folder / file, content);
  const StereoPairs pairs{{{.shape = estimate.shape()}}};
  return scoring.score("score_disparity",
                       {{"pairs", pairs},
                        {"disparity", DisparityMaps{{scoring.hold(DisparityMap{estimate})}}},
                        {"truth", scoring.read_truth("read_true_disparity", {{"pairs", pairs}})}});
}

TEST_CASE("disparity is scored with its gaps filled from the background", "[metrics]") {
  const std::string png = io::encode_png(
      image_of_rows<std::uint16_t>({2560, 2560, 2560, 5120, 5120, 0}).buffer());  // 10 and 20 px.
  // Filled, it is 12, 12, 12, 12, 23, 1: off by 2, 2, 2, 8 and 3.
  const Image<float> estimate = image_of_rows<float>({kNone, 12, kNone, kNone, 23, 1});
  CHECK(disparity_figures("truth.png", png, estimate) ==
        Figures{{"bad2_all", 40}, {"bad2_estimated", 50}, {"density", 40}});
  CHECK(disparity_figures("truth.png", png, image_of_rows(std::vector(6, kNone))) ==
        Figures{{"bad2_all", 100}, {"density", 0}});
  CHECK(disparity_figures("other.png", png, estimate).empty());
  CHECK_THAT(REFUSAL(disparity_figures("truth.png", png, image_of_rows<float>({1, 2}))),
             Has("truth.png is 6x1, but its images are 2x1"));
}

TEST_CASE("empty rows are filled at the top and the bottom only", "[metrics]") {
  const std::array<float, 5> bottom_up{9, 9, 9, 5, 5};
  const std::string pfm =
      "Pf\n1 5\n-1.0\n" + std::string(reinterpret_cast<const char*>(bottom_up.data()), 20);
  const Image<float> estimate = image_of_rows<float>({kNone, 5, kNone, 9, kNone}, 5);
  CHECK(disparity_figures("truth.pfm", pfm, estimate).at("bad2_all") == 20);
  CHECK_THAT(REFUSAL(disparity_figures("truth.pfm", pfm.substr(0, 20), estimate)),
             Has("truth.pfm: it has 8 bytes of pixels"));
}

/// The frames are at the times 0, 1, 2 and so on.
Figures trajectory_figures(const std::string& truth, const std::vector<FramePose>& poses) {
  Scoring scoring;
  if (!truth.empty()) write_file(scoring.folder / "groundtruth.txt", truth);
  RgbdSequence frames;
  Trajectory trajectory;
  for (const FramePose& pose : poses) {
    frames.frames.push_back({std::to_string(frames.frames.size())});
    trajectory.poses.push_back(scoring.hold_value(pose));
  }
  return scoring.score(
      "score_trajectory",
      {{"trajectory", trajectory},
       {"truth", scoring.read_truth("read_true_trajectory", {{"frames", frames}})}});
}

TEST_CASE("a trajectory is scored in any frame, but at its own scale", "[metrics]") {
  // The truth walks a square of side 2. The estimate's has side 4, and its fifth frame is lost.
  const std::string truth =
      "# comment\n0 1 1 0 0 0 0 1\n1.005 -1 1 0 0 0 0 1\n2 -1 -1 0 0 0 0 1\n3 1 -1 0 0 0 0 1\n"
      "4 0 0 0 0 0 0 1\n5.02 0 0 0 0 0 0 1\n";
  const Rigid3d frame = pose_of(40, {1, 2, 3}, {5, 6, 7});
  const auto at = [&](double x, double y) {
    return FramePose{frame * Rigid3d{.translation = {x, y, 0}}, true};
  };
  const std::vector<FramePose> poses{at(2, 2), at(-2, 2), at(-2, -2), at(2, -2), {}, at(9, 9)};
  const Figures figures = trajectory_figures(truth, poses);
  CHECK(figures.at("coverage") == 0.8);
  CHECK(figures.at("ate_rmse_m") == Approx(std::sqrt(2)));
  CHECK(figures.at("ate_max_m") == Approx(std::sqrt(2)));
  CHECK(figures.at("rpe_translation_rmse_m") == Approx(2));
  CHECK(figures.at("rpe_rotation_rmse_deg") < 1e-9);
  CHECK(trajectory_figures("", poses).empty());
  CHECK_THAT(REFUSAL(trajectory_figures("0 1 1 0 0 0 0 2\n", poses)),
             Has("groundtruth.txt") && Has("quaternion"));
}

TEST_CASE("an alignment is scored by what is left after the truth is undone", "[metrics]") {
  const auto figures_with = [](const char* file) {
    Scoring scoring;
    write_file(scoring.folder / file, "0 -1 0 1\n1 0 0 2\n0 0 1 3\n0 0 0 1\n");
    const CloudAlignment found{{pose_of(93, Vec3d::UnitZ(), {1, 5, 7})}};
    return scoring.score("score_alignment",
                         {{"alignment", PendingAlignment{scoring.hold_value(found)}},
                          {"truth", scoring.read_truth("read_true_alignment")}});
  };
  const Figures figures = figures_with("T_target_source.txt");
  CHECK(figures.at("translation_error_m") == Approx(5));
  CHECK(figures.at("rotation_error_deg") == Approx(3));
  CHECK(figures_with("other.txt").empty());
}

TEST_CASE("a bundle's cost is half its squared residuals, also once it is a COLMAP model",
          "[metrics]") {
  // Both cameras show the point at (50, 0), so the residuals are 5 and 1 px long.
  const std::string camera = "0\n0\n0\n0\n0\n0\n100\n0\n0\n";
  Scoring bal;
  write_file(bal.folder / "in.bal", "2 1 2\n0 0 53 4\n1 0 50 1\n" + camera + camera + "1\n0\n-2\n");
  const Ports problem = bal.add("read_bundle", {{"path", (bal.folder / "in.bal").string()}});
  bal.add("write_bundle", {{"path", bal.folder.path().string()}, {"as_colmap", true}}, problem);
  const Figures expected{{"cost", 13}, {"observations", 2}, {"rms_px", std::sqrt(13)}};
  CHECK(bal.score("score_bundle", problem) == expected);
  Scoring model;
  CHECK(model.score("score_bundle",
                    model.add("read_bundle", {{"path", bal.folder.path().string()}})) == expected);
}

TEST_CASE("a cloud is read only with lists of views that fit it", "[metrics]") {
  const auto points_read = [](const std::vector<std::uint32_t>& lists) {
    Scoring scoring;
    const fs::path ply = scoring.folder / "fused.ply";
    std::string text = "ply\nformat ascii 1.0\nelement vertex 2\n";
    for (const char* name : {"x", "y", "z", "nx", "ny", "nz"})
      text += fmt::format("property float {}\n", name);
    write_file(ply, text + "end_header\n1 0 2 0 0 -1\n3 0 2 0 0 -1\n");
    write_file(ply.string() + ".vis",
               {reinterpret_cast<const char*>(lists.data()), 4 * lists.size()});
    const Ports cloud =
        scoring.add("read_cloud", {{"path", ply.string()}}, {{"scene", row_scene(scoring, 2)}});
    return scoring.score("write_cloud", cloud, {{"path", (scoring.folder / "copy.ply").string()}})
        .at("points");
  };
  CHECK(points_read({2, 0, 1, 1, 2, 0, 1}) == 2);
  CHECK_THAT(REFUSAL(points_read({3, 0, 1, 1, 2, 0, 1})), Has("it is for 3 points"));
  CHECK_THAT(REFUSAL(points_read({2, 0, 1, 1, 2, 0})), Has("cut off"));
  CHECK_THAT(REFUSAL(points_read({2, 0, 1, 2, 2, 0, 1})), Has("a view past"));
}

}  // namespace
}  // namespace epiloom::test
