#pragma once

#include "epiloom/stereo_pair.hpp"
#include "stereo_folder.hpp"

namespace epiloom::io {

/// With 1 channel if `grey`, or else 4. Sixteen-bit files that use at most 14 bits, as those of
/// many cameras do, keep the highest 8 that they use. The stream is on the CPU.
StereoPair decode_pair(const Stream& stream, const PairFiles& files, bool grey);

}  // namespace epiloom::io
