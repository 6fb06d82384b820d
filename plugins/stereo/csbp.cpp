#include <cmath>

#include "csbp_kernels.hpp"
#include "estimates.hpp"
#include "filter_options.hpp"
#include "stages.hpp"

namespace epiloom::stereo {
namespace {

constexpr int kMaxLevels = 8;

struct Schedule {
  int levels;
  int iterations;
  int candidates;
};

/// Four levels suit images of 128 to 2,048 pixels along their longer side. With fewer, more
/// candidates and iterations make up for the missing ones.
Schedule propose_schedule(Shape size) {
  const auto side = static_cast<unsigned>(max(size.width, size.height));
  const int levels = side < 128 ? max<int>(std::bit_width(side / 16), 1)
                                : min<int>(4 + std::bit_width((side - 1) / 2048), kMaxLevels);
  const int missing = max(4 - levels, 0);
  return {levels, 4 + 2 * missing, 4 << missing};
}

template <class Message>
class LevelMemory {
 public:
  LevelMemory(const Stream& stream, Shape size, int level, int candidates)
      : view_{level, divide_up(size.width, 1 << level), divide_up(size.height, 1 << level),
              candidates},
        indices_(stream, {static_cast<int>(view_.plane_size()), view_.groups()}),
        data_(stream, indices_.shape()),
        offers_(stream, {indices_.width(), indices_.height(), kSides}) {
    view_.all_indices = indices_.writable().data;
    view_.all_data = data_.writable().data;
    view_.all_offers = offers_.writable().data;
  }

  const Level<Message>& view() const { return view_; }

 private:
  Level<Message> view_;
  Image<Quad<std::uint16_t>> indices_;
  Image<Quad<Message>> data_;
  Image<Quad<Message>> offers_;
};

class Csbp final : public StereoMatcher {
 public:
  enum class FirstChoice : std::uint8_t { global, local };
  enum class Precision : std::uint8_t { int16, float32 };

  struct Options : FilterOptions {
    std::optional<int> levels;
    std::optional<int> iterations;
    std::optional<int> candidates;
    FirstChoice first_candidates = FirstChoice::global;
    MatchingCost cost = MatchingCost::census;
    double data_weight = 1;
    int data_cap = 30;
    double smoothness_step = 8;
    double smoothness_cap = 40;
    double smoothness_cap_drop = 3;
    double smoothness_cap_at_edges = 16;
    Precision messages = Precision::int16;

    static auto fields() {
      using O = Options;
      return std::tuple_cat(
          FilterOptions::fields(),
          std::tuple{
              Field{"levels", &O::levels, 1, kMaxLevels,
                    "Levels of the hierarchy. Unset, they follow the image's size."},
              Field{"iterations", &O::iterations, 0, 1000,
                    "Updates of half the nodes, on each level. Unset, as `levels`."},
              Field{"candidates", &O::candidates, 1, kMaxCandidates,
                    "Disparities kept for a pixel; each level above keeps twice as many, up to 64. "
                    "Unset, as `levels`."},
              Field{"first_candidates",
                    &O::first_candidates,
                    {"global", "local"},
                    "The cheapest disparities, or the cheapest local minima first."},
              Field{"cost",
                    &O::cost,
                    {"census", "absolute_difference"},
                    "Bits of the census, or grey levels averaged over the channels."},
              Field{"data_weight", &O::data_weight, 0.01, 100, "The weight of the matching cost."},
              Field{"data_cap", &O::data_cap, 1, 255, "The highest matching cost of a pixel."},
              Field{"smoothness_step", &O::smoothness_step, 0, 1000,
                    "The penalty for each disparity between neighbours."},
              Field{"smoothness_cap", &O::smoothness_cap, 0, 1000, "The highest such penalty."},
              Field{"smoothness_cap_drop", &O::smoothness_cap_drop, 0, 1000,
                    "How much the cap drops for each grey level between two pixels."},
              Field{"smoothness_cap_at_edges", &O::smoothness_cap_at_edges, 0, 1000,
                    "How low it drops."},
              Field{"messages", &O::messages, {"int16", "float"}, "How messages are stored."}});
    }
  };

  explicit Csbp(const Options& options) : StereoMatcher(options), options_(options) {}

 protected:
  DisparityMap match(const Stream& stream, const StereoPair& pair,
                     DisparityRange range) const override {
    const Descriptors descriptors(stream, pair, options_.cost);
    Estimates estimates(stream, pair.left.pixels.shape, range, options_);
    const Energy energy = scaled_energy(descriptors.view(), range);
    if (options_.messages == Precision::int16) {
      propagate<std::uint16_t>(stream, energy, estimates);
    } else {
      propagate<float>(stream, energy, estimates);
    }
    return estimates.finish();
  }
  bool gives_confidence() const override { return options_.confidence; }

 private:
  /// A power of two keeps whole-numbered options exact.
  Energy scaled_energy(const DescriptorView& images, DisparityRange range) const {
    const Options& o = options_;
    const double highest_belief =
        square(kMaxSamplesAcross) * o.data_cap * o.data_weight + kSides * o.smoothness_cap;
    const double scale = std::exp2(std::floor(std::log2(0.99 * kHighestCost / highest_belief)));
    const auto whole = [&](double value) {
      return static_cast<int>(std::lround(scale * min(value, o.smoothness_cap)));
    };
    return {
        images,
        range,
        o.cost,
        o.data_cap,
        static_cast<float>(scale * o.data_weight),
        static_cast<float>(scale * o.smoothness_step),
        {whole(o.smoothness_cap), whole(o.smoothness_cap_at_edges), whole(o.smoothness_cap_drop)}};
  }

  template <class Message>
  void propagate(const Stream& stream, const Energy& energy, Estimates& estimates) const {
    const Shape size{energy.images.width(), energy.images.height()};
    const Schedule proposed = propose_schedule(size);
    const int candidates = options_.candidates.value_or(proposed.candidates);
    std::optional<LevelMemory<Message>> current;
    for (int number = options_.levels.value_or(proposed.levels) - 1; number >= 0; --number) {
      const LevelMemory<Message> next(
          stream, size, number, min(candidates << number, min(kMaxCandidates, energy.range.count)));
      const Level<Message>& level = next.view();
      if (current) {
        launch(stream, {level.width, level.height},
               Inherit<Message>{energy, current->view(), level});
      } else {
        launch_teams(
            stream, level.width * level.height,
            ChooseFirst<Message>{energy, level, options_.first_candidates == FirstChoice::local});
      }
      current = next;
      for (int iteration = 0; iteration < options_.iterations.value_or(proposed.iterations);
           ++iteration) {
        launch(stream, {level.groups() * level.half_width(), level.height},
               PassMessages<Message>{energy, level, iteration % 2});
      }
    }
    launch(stream, size, Decide<Message>{energy, current->view(), estimates.sink()});
  }

  Options options_;
};

}  // namespace

void register_csbp(Registrar& registrar) {
  registrar.add<Csbp>("csbp", RunsOn::cpu_and_cuda,
                      "Hierarchical belief propagation whose memory does not grow with the range.");
}

}  // namespace epiloom::stereo
