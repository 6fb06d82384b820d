#include "epiloom/launch.hpp"
#include "epiloom/plugin.hpp"
#include "epiloom/stereo_matcher.hpp"
#include "kernel.hpp"

using namespace epiloom;

class BlockMatcher final : public StereoMatcher {
 public:
  struct Options : StereoOptions {
    int window_radius = 2;

    static auto fields() {
      const Field radius{"window_radius", &Options::window_radius, 0, 15, "Half a window's side."};
      return std::tuple_cat(StereoOptions::fields(), std::tuple{radius});
    }
  };

  explicit BlockMatcher(const Options& options) : StereoMatcher(options), options_(options) {}

 private:
  DisparityMap match(const Stream& stream, const StereoPair& pair,
                     DisparityRange range) const override {
    const Image<float> disparity(stream, pair.left.pixels.shape);
    launch(stream, disparity.shape(),
           MatchWindow{pair.left.view(), pair.right.view(), range, options_.window_radius,
                       disparity.writable()});
    return {disparity};
  }

  Options options_;
};

EPILOOM_PLUGIN(registrar) {
  registrar.add<BlockMatcher>("@NAME@", RunsOn::cpu_and_cuda, "Matches blocks of pixels.");
}
