#include <bzlib.h>

#include "bal_file.hpp"
#include "epiloom/error.hpp"

namespace epiloom::io {

std::string unpack_bzip2(std::string packed) {
  constexpr std::size_t kStepBytes = std::size_t{1} << 20U;
  constexpr std::size_t kMostTimesLarger = 1000;  // Numbers in text unpack to under 10 times.
  std::string text;
  std::span<char> rest(packed);
  do {  // Parallel packers write one stream after another.
    bz_stream stream{};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
    const std::unique_ptr<bz_stream, int (*)(bz_stream*)> closer(&stream, BZ2_bzDecompressEnd);
    for (int status = BZ_OK; status != BZ_STREAM_END;) {
      text.resize(text.size() + kStepBytes);
      stream.next_out = &text[text.size() - kStepBytes];
      stream.avail_out = kStepBytes;
      stream.next_in = rest.data();
      stream.avail_in = std::min(rest.size(), kStepBytes);
      status = BZ2_bzDecompress(&stream);
      rest = rest.subspan(stream.next_in - rest.data());
      text.resize(text.size() - stream.avail_out);
      if (status < 0) throw InputError("it is not intact bzip2 data");
      if (text.size() > 64 * kStepBytes + kMostTimesLarger * (packed.size() - rest.size())) {
        throw InputError(
            "it unpacks to over 1000 times its size; unpack it yourself if that is right");
      }
      if (status == BZ_OK && rest.empty() && stream.avail_out > 0) {
        throw InputError("the bzip2 data is cut off");
      }
    }
  } while (!rest.empty());
  return text;
}

}  // namespace epiloom::io
