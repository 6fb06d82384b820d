#pragma once

#include "epiloom/teams.hpp"

namespace epiloom {

inline constexpr int kItemsPerTask = 32;

/// Gives each thread of a team its own items of a kernel that takes one index.
template <class Kernel>
struct EachItem {
  Kernel kernel;
  int count;

  EPILOOM_HD Sums operator()(int thread, int task) const {
    Sums sums;
    const int end = min(count - task * kItemsPerTask, kItemsPerTask);
    for (int i = thread; i < end; i += Team::kSize) {
      if constexpr (Summing<Kernel>) {
        sums = sums + kernel(task * kItemsPerTask + i);
      } else {
        kernel(task * kItemsPerTask + i);
      }
    }
    return sums;
  }
  EPILOOM_HD void finish(const Sums& sums) const requires Summing<Kernel> { kernel.finish(sums); }
};

/// Calls `kernel(index)` for each index in [0, count), and sums as `launch_teams` does. A `.cu`
/// file instantiates it with `EPILOOM_CUDA_TEAM_KERNEL(EachItem<Kernel>)`.
template <class Kernel>
void launch_items(const Stream& stream, int count, const Kernel& kernel,
                  SumScratch::View scratch = {}) {
  launch_teams(stream, divide_up(count, kItemsPerTask), EachItem<Kernel>{kernel, count}, scratch);
}

/// An array as kernels take it: null if it is empty.
template <class T>
class List {
 public:
  List() = default;
  List(const Stream& stream, int count) : array_(stream, {count}) {}
  List(const Stream& stream, const std::vector<T>& values)
      : array_(Array<T>::copy_of(stream, values)) {}

  operator T*() const { return array_.writable().data; }
  int size() const { return array_.width(); }
  std::span<T> span() const { return {static_cast<T*>(*this), std::size_t(size())}; }

  /// Waits for the stream.
  std::vector<T> download(const Stream& stream) const {
    std::vector<T> values;
    values.reserve(size());
    stream.read(array_.buffer(), [&](std::span<const std::byte> bytes) {
      const T* first = reinterpret_cast<const T*>(bytes.data());
      values.insert(values.end(), first, first + bytes.size() / sizeof(T));
    });
    return values;
  }

 private:
  Array<T> array_;
};

/// A host vector where kernels can read it; the CPU back end needs no copy.
template <class T>
class Borrowed {
 public:
  Borrowed(const Stream& stream, const std::vector<T>& values)
      : data_(values.empty() ? nullptr : values.data()) {
    if (stream.backend() == Backend::cuda) data_ = copy_ = List<T>(stream, values);
  }
  operator const T*() const { return data_; }

 private:
  const T* data_;
  List<T> copy_;
};

}  // namespace epiloom
