#include <fmt/format.h>

#include "checked_photo.hpp"
#include "epiloom/stereo_collections.hpp"
#include "stages.hpp"
#include "stereo_images.hpp"

namespace epiloom::io {
namespace {

using CheckedPair = std::array<CheckedPhoto, 2>;

std::string problem_of(const CheckedPair& pair) {
  const auto& [left, right] = pair;
  if (!left.problem.empty()) return left.problem;
  if (!right.problem.empty()) return right.problem;
  if (left.info.shape == right.info.shape) return "";
  return fmt::format("{} is {}x{}, but {} is {}x{}; the images of a pair must have one size",
                     left.path.string(), left.info.shape.width, left.info.shape.height,
                     right.path.string(), right.info.shape.width, right.info.shape.height);
}

std::vector<CheckedPair> check_pairs(Planner& planner, const std::vector<PairFiles>& files) {
  std::vector<CheckedPair> pairs(files.size());
  planner.device().parallel_for(2 * static_cast<int>(files.size()), [&](int index) {
    const PairFiles& pair = files[index / 2];
    pairs[index / 2][index % 2] = inspect_photo(planner, index % 2 == 0 ? pair.left : pair.right);
  });
  std::vector<std::string> problems;
  for (const CheckedPair& pair : pairs) {
    if (std::string problem = problem_of(pair); !problem.empty()) problems.push_back(problem);
  }
  refuse_unusable(problems, pairs.size(), "pairs");
  return pairs;
}

class ReadStereo final : public Stage {
 public:
  struct Options {
    fs::path path;
    std::string left = "left";
    std::string right = "right";
    bool grey = false;

    static auto fields() {
      constexpr Affects kPlan = Affects::plan_only;
      return std::tuple{Field{"path", &Options::path,
                              "A folder with left.* and right.*, or left/ and right/.", kPlan},
                        Field{"left", &Options::left,
                              "The left image's name without extension, or its folder's.", kPlan},
                        Field{"right", &Options::right, "The same for the right image.", kPlan},
                        Field{"grey", &Options::grey, "Turn colour images grey."}};
    }
  };

  explicit ReadStereo(Options options) : options_(std::move(options)) {}
  static Interface interface() { return {.outputs = {Port::of<StereoPairs>("pairs")}}; }

  Ports plan(Planner& planner, const Ports& /*inputs*/) const override {
    const StereoFolder folder = find_pairs(options_.path, options_.left, options_.right);
    const std::vector<CheckedPair> checked = check_pairs(planner, folder.pairs);
    if (!folder.unmatched.empty()) {
      planner.warn(fmt::format("left out {} of the images for want of a partner, first {}",
                               folder.unmatched.size(), folder.unmatched.front().string()));
    }
    planner.count("pairs", static_cast<double>(checked.size()));

    StereoPairs pairs;
    for (std::size_t i = 0; i < checked.size(); ++i) {
      pairs.frames.push_back(add_frame(planner, folder.pairs[i], checked[i]));
    }
    return {{"pairs", pairs}};
  }

 private:
  StereoPairs::Frame add_frame(Planner& planner, const PairFiles& files,
                               const CheckedPair& checked) const {
    const auto& [left, right] = checked;
    const Shape shape = left.info.shape;
    const bool grey = options_.grey || left.info.is_grey || right.info.is_grey;
    const int channels = grey ? 1 : sizeof(Color);
    const Work work{.phase = "decode",
                    .name = files.name,
                    .key = Key(left.content).add(right.content),
                    .bytes = 2 * shape.count() * channels};
    const auto decode = [files, grey, shape](Task& task) {
      StereoPair pair = decode_pair(task.stream(), files, grey);
      if (pair.left.pixels.shape != shape || pair.right.pixels.shape != shape) {
        throw InputError("an image changed during the run");
      }
      return pair;
    };
    return {.name = files.name,
            .shape = shape,
            .channels = channels,
            .pair = planner.add(work, decode),
            .from_colour_camera = !left.info.is_grey};
  }

  Options options_;
};

}  // namespace

void register_read_stereo(Registrar& registrar) {
  registrar.add<ReadStereo>("read_stereo", RunsOn::cpu,
                            "Reads a stereo pair, or a sequence of them.");
}

}  // namespace epiloom::io
