#include <fmt/format.h>

#include <mutex>

#include "../placement.hpp"
#include "epiloom/stereo_matcher.hpp"
#include "range_estimate.hpp"
#include "tally.hpp"

namespace epiloom {
namespace {

using stereo_checks::Tally;

void check_image(const Stream& stream, const StereoImage& image, const char* side) {
  if (!image.pixels.data || image.pixels.shape.count() == 0) {
    throw InputError(fmt::format("the {} image is empty", side));
  }
  checked_shape(image.width(), image.height());
  if (image.pixels.shape.planes != 1 ||
      (image.channels() != 1 && image.channels() != 3 && image.channels() != 4)) {
    throw InputError(
        fmt::format("the {} image must be one plane of pixels with 1, 3 or 4 channels", side));
  }
  if (image.pixels.memory == Memory::device && stream.backend() == Backend::cpu) {
    throw InputError(fmt::format("the {} image is on a GPU, which needs a CUDA stream", side));
  }
}

void check_pair(const Stream& stream, const StereoPair& pair) {
  const auto& [left, right] = pair;
  check_image(stream, left, "left");
  check_image(stream, right, "right");
  if (left.pixels.shape != right.pixels.shape) {
    throw InputError(fmt::format("the images differ in size: the left is {}x{}, the right {}x{}",
                                 left.width(), left.height(), right.width(), right.height()));
  }
  if (left.channels() != right.channels()) {
    throw InputError(fmt::format("the images differ in channels: the left has {}, the right {}",
                                 left.channels(), right.channels()));
  }
}

std::optional<DisparityRange> given_range(const StereoOptions& options) {
  if (!options.disparities) return std::nullopt;
  return DisparityRange{options.min_disparity.value_or(0), *options.disparities};
}

}  // namespace

DisparityRange StereoMatcher::range_for(const Stream& stream, const StereoPair& pair) const {
  if (const auto range = given_range(options_)) return *range;
  check_pair(stream, pair);
  return stereo_checks::estimate_range(*this, stream, moved_to(stream.memory(), stream, pair),
                                       options_.min_disparity);
}

DisparityMap StereoMatcher::run(const Stream& stream, const StereoPair& pair) const {
  return run(stream, pair, range_for(stream, pair));
}

DisparityMap StereoMatcher::run(const Stream& stream, const StereoPair& pair,
                                DisparityRange range) const {
  check_pair(stream, pair);
  if (range.count < 1 || range.count > DisparityRange::kMaxCount) {
    throw InputError(fmt::format("a range has 1 to {} disparities, not {}",
                                 DisparityRange::kMaxCount, range.count));
  }
  if (runs_on_cuda || stream.backend() == Backend::cpu) {
    return match(stream, moved_to(stream.memory(), stream, pair), range);
  }
  const Stream on_cpu(stream.device(), Backend::cpu);
  return moved_to(Memory::device, stream,
                  match(on_cpu, moved_to(Memory::host, stream, pair), range));
}

Ports StereoMatcher::plan(Planner& planner, const Ports& inputs) const {
  const auto& pairs = port<StereoPairs>(inputs, "pairs");
  const std::optional<DisparityRange> given = given_range(options_);
  DisparityMaps result{.have_confidence = gives_confidence()};
  std::vector<Pending<Held<Tally>>> tallies;
  // One pair keeps a GPU busy, and several could overfill its memory.
  const auto gpu = std::make_shared<std::mutex>();
  for (const StereoPairs::Frame& frame : pairs.frames) {
    const Pending<StereoPair> pair = frame.pair;
    Work matching{.phase = "match",
                  .name = frame.name,
                  .needs = {pair},
                  .bytes = frame.shape.count() * (sizeof(float) + (gives_confidence() ? 1 : 0))};
    // Kept, so that the report on a sequence needs no pair that is done to be matched again.
    Work checking{.phase = "check",
                  .name = frame.name,
                  .effort = 0.1,
                  .checkpoint = true,
                  .only_checks = true};

    Pending<Held<DisparityRange>> estimate;
    if (!given) {
      estimate = planner.add({"range", frame.name, {pair}}, [this, pair](Task& task) {
        return Held<DisparityRange>::of(task, range_for(task.stream(), task.get(pair)));
      });
      matching.needs.push_back(estimate);
      checking.needs.push_back(estimate);
    }
    const auto range = [given, estimate](Task& task) {
      return given ? *given : task.get_in_place(estimate).value();
    };
    const Pending<DisparityMap> map = planner.add(matching, [this, pair, range, gpu](Task& task) {
      const StereoPair images = task.get(pair);
      if (task.stream().backend() == Backend::cpu) return run(task.stream(), images, range(task));
      const std::scoped_lock turn(*gpu);
      DisparityMap matched = run(task.stream(), images, range(task));
      task.stream().synchronize();
      return matched;
    });
    checking.needs.push_back(map);
    tallies.push_back(planner.add(checking, [map, range](Task& task) {
      return Held<Tally>::of(task,
                             stereo_checks::tally_of(task, task.get_in_place(map), range(task)));
    }));
    result.maps.push_back(map);
  }

  const auto report = [pairs, tallies, given](Task& task) {
    std::vector<Tally> values;
    values.reserve(tallies.size());
    for (const auto tally : tallies) values.push_back(task.get_in_place(tally).value());
    stereo_checks::report(task, pairs, values, !given);
  };
  if (!tallies.empty()) {
    planner.add_measurement({.phase = "report",
                             .needs = {tallies.begin(), tallies.end()},
                             .effort = 0.1,
                             .only_checks = true},
                            report);
  }
  return {{"disparity", result}};
}

}  // namespace epiloom
