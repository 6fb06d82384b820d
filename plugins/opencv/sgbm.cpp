#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "epiloom/stereo_matcher.hpp"
#include "stages.hpp"

namespace epiloom::opencv {
namespace {

constexpr int kCountStep = 16;  // OpenCV searches multiples of it.
constexpr int kLeastSide = 32;  // Room for its blocks, and for its stripes of rows.

/// The grey image moved right by `shift`, on a canvas that its edge pixels fill.
cv::Mat shifted_grey(const StereoImage& image, int shift, cv::Size canvas) {
  const cv::Mat pixels(image.height(), image.width(), CV_8UC(image.channels()),
                       image.pixels.data.get());
  cv::Mat grey = pixels;
  if (image.channels() > 1) cv::cvtColor(pixels, grey, cv::COLOR_RGB2GRAY);
  cv::Mat1b shifted(canvas);
  for (int y = 0; y < canvas.height; ++y) {
    const std::uint8_t* from = grey.ptr(min(y, grey.rows - 1));
    std::uint8_t* to = shifted[y];
    const int last = grey.cols - 1;
    for (int x = 0; x < canvas.width; ++x) to[x] = from[clamp(x - shift, 0, last)];
  }
  return shifted;
}

class Sgbm final : public StereoMatcher {
 public:
  enum class Mode : std::uint8_t { three_way, hh };

  struct Options : StereoOptions {
    Mode mode = Mode::three_way;
    int block_size = 5;
    int p1 = 200;
    int p2 = 800;
    int uniqueness_ratio = 10;
    int speckle_window_size = 100;

    static auto fields() {
      using O = Options;
      return std::tuple_cat(
          StereoOptions::fields(),
          std::tuple{
              Field{"mode", &O::mode, {"3way", "hh"}, "Three paths in parallel, or all eight."},
              Field{"block_size", &O::block_size, 1, 11, "The side of a matched block; odd."},
              Field{"p1", &O::p1, 1, 4000, "The penalty for a step of one disparity."},
              Field{"p2", &O::p2, 2, 8000, "The penalty for a larger step; more than p1."},
              Field{"uniqueness_ratio", &O::uniqueness_ratio, 0, 99,
                    "By how many percent the best cost must beat the next."},
              Field{"speckle_window_size", &O::speckle_window_size, 0, 100'000,
                    "Surfaces of up to this many pixels are dropped."}});
    }
  };

  explicit Sgbm(const Options& options) : StereoMatcher(options), options_(options) {
    if (options.block_size % 2 == 0) throw InputError("block_size must be odd");
    if (options.p2 <= options.p1) throw InputError("p2 must be more than p1");
  }

 private:
  // OpenCV gives nothing in the first `count` columns, so they are padding. It searches from 0 in
  // a shifted right image, as its 16-bit disparities could not hold every minimum.
  DisparityMap match(const Stream& stream, const StereoPair& pair,
                     DisparityRange range) const override {
    constexpr int kMaxLeftRightDifference = 1;
    constexpr int kPreFilterCap = 63;
    constexpr int kSpeckleRange = 2;
    const int count = divide_up(range.count, kCountStep) * kCountStep;
    const cv::Size canvas(count + max(pair.left.width(), kLeastSide),
                          max(pair.left.height(), kLeastSide));
    stream.device().throw_if_interrupted();
    use_threads_of(stream.device());
    cv::Mat1s sixteenths;
    cv::StereoSGBM::create(
        0, count, options_.block_size, options_.p1, options_.p2, kMaxLeftRightDifference,
        kPreFilterCap, options_.uniqueness_ratio, options_.speckle_window_size, kSpeckleRange,
        options_.mode == Mode::hh ? cv::StereoSGBM::MODE_HH : cv::StereoSGBM::MODE_SGBM_3WAY)
        ->compute(shifted_grey(pair.left, count, canvas),
                  shifted_grey(pair.right, count + range.first, canvas), sixteenths);

    DisparityMap map{{stream, pair.left.pixels.shape}};
    const ImageView<float> out = map.disparity.writable();
    const auto last = float(range.count - 1);
    for (int y = 0; y < out.height; ++y) {
      const short* row = sixteenths[y] + count;
      for (int x = 0; x < out.width; ++x) {
        const float found = float(row[x]) / float(cv::StereoMatcher::DISP_SCALE);
        out(x, y) =
            found < 0 || found > last + 0.5F ? kNoDisparity : min(found, last) + float(range.first);
      }
    }
    return map;
  }

  Options options_;
};

}  // namespace

void register_sgbm(Registrar& registrar) {
  registrar.add<Sgbm>("opencv_sgbm", RunsOn::cpu,
                      "OpenCV's semi-global block matcher, as a reference.");
}

}  // namespace epiloom::opencv
