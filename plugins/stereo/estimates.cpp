#include "estimates.hpp"

#include "filter_kernels.hpp"
#include "speckle_kernels.hpp"

namespace epiloom::stereo {

Estimates::Estimates(const Stream& stream, Shape size, DisparityRange range,
                     const FilterOptions& options)
    : options_(options),
      fine_(stream, size),
      confidence_(stream, options.confidence ? size : Shape()),
      claims_(stream, size),
      sink_{fine_.writable(),   confidence_.writable(), claims_.writable(), range,
            options.uniqueness, options.subpixel} {
  stream.fill(claims_.buffer(), 0xFF);
}

DisparityMap Estimates::finish(const Stream& stream) const {
  const Shape size = fine_.shape();
  const Image<Fine> checked(stream, {size.width + 2, size.height + 2});
  launch(stream, checked.shape(),
         CheckLeftRight{sink_, checked.writable(),
                        options_.left_right_check ? options_.left_right_max_difference
                                                  : DisparityRange::kMaxCount});
  launch(stream, size,
         Median{checked.view(), fine_.writable(), options_.median ? kNoFine : Fine{0}});

  const bool finds_speckles = options_.speckle_size > 0;
  const Image<std::uint8_t> run_offsets(stream, finds_speckles ? size : Shape());
  const Array<Region> forest(stream, {finds_speckles ? static_cast<int>(size.count()) + 1 : 0});
  const Regions regions{fine_.view(), run_offsets.writable(), forest.writable().data,
                        static_cast<int>(options_.speckle_range * kFinePerPixel),
                        static_cast<std::uint32_t>(options_.speckle_size)};
  if (finds_speckles) {
    launch_teams(stream, divide_up(size.width, kRunSpan) * size.height, FindRuns{regions});
    launch(stream, size, JoinRuns{regions});
    launch(stream, size, MeasureRegions{regions});
  }
  const Image<float> disparity(stream, size);
  launch(
      stream, size,
      Publish{regions, checked.view(), disparity.writable(), sink_.confidence, sink_.range.first});
  return {disparity, confidence_};
}

}  // namespace epiloom::stereo
