#include "descriptors.hpp"

#include "epiloom/launch.hpp"

namespace epiloom::stereo {

Descriptors::Descriptors(const Stream& stream, const StereoPair& pair, MatchingCost cost)
    : framed_(stream,
              {pair.left.width() + 2 * kCensusReachX, pair.left.height() + 2 * kCensusReachY, 2}),
      words_(stream, {pair.left.width(), pair.left.height(), 2}) {
  launch(stream, {framed_.width(), framed_.height()},
         FrameGrey{pair.left.view(), pair.right.view(), framed_.writable()});
  const Shape size{words_.width(), words_.height()};
  if (cost == MatchingCost::census) {
    launch(stream, {size.width, 2 * size.height}, Census{framed_.view(), words_.writable()});
  } else {
    launch(stream, size, PackColors{pair.left.view(), &words_.writable()(0, 0, 0)});
    launch(stream, size, PackColors{pair.right.view(), &words_.writable()(0, 0, 1)});
  }
}

}  // namespace epiloom::stereo
