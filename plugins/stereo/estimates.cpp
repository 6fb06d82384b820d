#include "estimates.hpp"

#include "filter_kernels.hpp"
#include "filter_options.hpp"
#include "speckle_kernels.hpp"

namespace epiloom::stereo {

WinnerSink Estimates::sink() {
  if (fine_.empty()) {
    fine_ = {stream_, size_};
    confidence_ = {stream_, options_.confidence ? size_ : Shape()};
    claims_ = {stream_, size_};
    stream_.fill(claims_.buffer(), 0xFF);
  }
  return {fine_.writable(), confidence_.writable(), claims_.writable(),
          range_,           options_.uniqueness,    options_.subpixel};
}

DisparityMap Estimates::finish() {
  const Image<Fine> checked(stream_, {size_.width + 2, size_.height + 2});
  launch(stream_, checked.shape(),
         CheckLeftRight{sink(), checked.writable(),
                        options_.left_right_check ? options_.left_right_max_difference
                                                  : DisparityRange::kMaxCount});
  launch(stream_, size_,
         Median{checked.view(), fine_.writable(), options_.median ? kNoFine : Fine{0}});

  const bool finds_speckles = options_.speckle_size > 0;
  const Image<std::uint8_t> run_offsets(stream_, finds_speckles ? size_ : Shape());
  const Array<Region> forest(stream_, {finds_speckles ? static_cast<int>(size_.count()) + 1 : 0});
  const Regions regions{fine_.view(), run_offsets.writable(), forest.writable().data,
                        static_cast<int>(options_.speckle_range * kFinePerPixel),
                        static_cast<std::uint32_t>(options_.speckle_size)};
  if (finds_speckles) {
    launch_teams(stream_, divide_up(size_.width, kRunSpan) * size_.height, FindRuns{regions});
    launch(stream_, size_, JoinRuns{regions});
    launch(stream_, size_, MeasureRegions{regions});
  }
  const Image<float> disparity(stream_, size_);
  launch(
      stream_, size_,
      Publish{regions, checked.view(), disparity.writable(), confidence_.writable(), range_.first});
  return {disparity, confidence_};
}

}  // namespace epiloom::stereo
