#pragma once

#include "epiloom/error.hpp"
#include "epiloom/stage.hpp"

// How the interfaces bring their callers' data to an implementation.

namespace epiloom {

template <class T>
T moved_to(Memory memory, const Stream& stream, T value) {
  detail::for_each_buffer(value, [&](Buffer& buffer) {
    if (buffer.memory == Memory::device && stream.backend() == Backend::cpu) {
      throw InputError("the data is on a GPU, which needs a CUDA stream");
    }
    buffer = stream.move(buffer, memory);
  });
  return value;
}

/// Calls `work(stream, data)` with the data in the stream's memory; for a stage without a CUDA back
/// end, on a CPU stream.
template <class T, class Work>
auto on_backend_of(const Stage& stage, const Stream& stream, T data, const Work& work) {
  if (stage.runs_on_cuda || stream.backend() == Backend::cpu) {
    return work(stream, moved_to(stream.memory(), stream, std::move(data)));
  }
  return work(Stream(stream.device(), Backend::cpu),
              moved_to(Memory::host, stream, std::move(data)));
}

}  // namespace epiloom
