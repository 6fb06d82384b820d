#include <fmt/format.h>

#include <mutex>

#include "disparity_files.hpp"
#include "epiloom/stereo_collections.hpp"
#include "photo_file.hpp"
#include "stages.hpp"
#include "stereo_folder.hpp"

namespace epiloom::io {
namespace {

void write_kitti(Task& task, const Image<float>& disparity, std::once_flag& warned,
                 OutputFile& file) {
  const KittiMap kitti = to_kitti(task.stream(), disparity);
  file.write(encode_png(kitti.values.buffer()));
  task.count("pixels_not_in_png", static_cast<double>(kitti.pixels_lost));
  if (kitti.pixels_lost == 0) return;
  std::call_once(warned, [&] {
    task.warn(fmt::format(
        "{} pixels of a map have disparities outside 0 to 256, which a KITTI PNG cannot hold; they "
        "are invalid there, and right in the PFM file",
        kitti.pixels_lost));
  });
}

Image<float> depth_of(const Stream& stream, const Image<float>& disparity, const StereoRig& rig) {
  Image<float> depth(stream, disparity.shape());
  std::ranges::transform(disparity.values(), depth.writable().data,
                         [&](float value) { return rig.depth(value); });
  return depth;
}

class WriteDisparity final : public Stage {
 public:
  struct Options {
    fs::path path;
    bool kitti_png = true;
    bool preview = true;
    bool depth = true;
    bool rectified = true;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{
          Field{"path", &Options::path, "The folder for disparity.pfm and the other files.", kPlan},
          Field{"kitti_png", &Options::kitti_png, "Write disparity.png, in KITTI's 16 bits.",
                kPlan},
          Field{"preview", &Options::preview, "Write preview.png, in colours.", kPlan},
          Field{"depth", &Options::depth, "Write depth.pfm, if there is a calibration.", kPlan},
          Field{"rectified", &Options::rectified,
                "Write rectified_left.png and rectified_right.png, if this run rectifies.", kPlan}};
    }
  };

  explicit WriteDisparity(Options options) : options_(std::move(options)) {}
  static Interface interface() {
    return {.inputs = {Port::of<StereoPairs>("pairs"), Port::of<DisparityMaps>("disparity")}};
  }

  Ports plan(Planner& planner, const Ports& inputs) const override {
    const auto& pairs = port<StereoPairs>(inputs, "pairs");
    const auto& disparity = port<DisparityMaps>(inputs, "disparity");
    disparity.require_one_per_frame(pairs);
    const auto warned = std::make_shared<std::once_flag>();
    for (std::size_t i = 0; i < pairs.frames.size(); ++i) {
      const StereoPairs::Frame& frame = pairs.frames[i];
      const Pending<DisparityMap> map = disparity.maps[i];
      const auto add = [&](const char* name, ItemId need, int bytes_per_pixel, const auto& write) {
        const fs::path path = path_for_frame(name, frame.name);
        planner.add_file({.phase = "write",
                          .name = path,
                          .needs = {need},
                          .key = frame.rig ? frame.rig->key() : Key(),
                          .bytes = frame.shape.count() * bytes_per_pixel},
                         options_.path / path, write);
      };

      add("disparity.pfm", map, 4,
          [map](Task& task, OutputFile& file) { write_pfm(task.get(map).disparity, file); });
      if (options_.kitti_png) {
        add("disparity.png", map, 1, [map, warned](Task& task, OutputFile& file) {
          write_kitti(task, task.get(map).disparity, *warned, file);
        });
      }
      if (options_.preview) {
        add("preview.png", map, 1, [map](Task& task, OutputFile& file) {
          file.write(encode_png(to_preview(task.stream(), task.get(map).disparity).buffer()));
        });
      }
      if (disparity.have_confidence) {
        add("confidence.png", map, 1, [map](Task& task, OutputFile& file) {
          file.write(encode_png(task.get(map).confidence.buffer()));
        });
      }
      if (options_.depth && frame.rig) {
        add("depth.pfm", map, 4, [map, rig = *frame.rig](Task& task, OutputFile& file) {
          write_pfm(depth_of(task.stream(), task.get(map).disparity, rig), file);
        });
      }
      if (!options_.rectified || !frame.resampled) continue;
      for (const auto& side : {std::pair("rectified_left.png", &StereoPair::left),
                               std::pair("rectified_right.png", &StereoPair::right)}) {
        add(side.first, frame.pair, 2, [pair = frame.pair, side](Task& task, OutputFile& file) {
          file.write(encode_png((task.get(pair).*side.second).pixels));
        });
      }
    }
    return {};
  }

 private:
  Options options_;
};

}  // namespace

void register_write_disparity(Registrar& registrar) {
  registrar.add<WriteDisparity>("write_disparity", RunsOn::cpu,
                                "Writes disparity as PFM and KITTI PNG, a preview, and depth.");
}

}  // namespace epiloom::io
