#pragma once

#include <atomic>

#include "epiloom/host_device.hpp"

/// A kernel's accesses to words that other threads race with. They order nothing else, and a GPU
/// may load a stale value. `add` and `replace` return what the word held.
namespace epiloom::racing {

using Word64 = unsigned long long;  ///< CUDA's atomics don't take `std::uint64_t`.

#ifdef __CUDA_ARCH__
template <class Word>
EPILOOM_HD Word load(Word& word) {
  return __ldca(&word);
}
template <class Word>
EPILOOM_HD void store(Word& word, Word value) {
  word = value;
}
template <class Word>
EPILOOM_HD Word add(Word& word, Word value) {
  return atomicAdd(&word, value);
}
template <class Word>
EPILOOM_HD void set_bits(Word& word, Word bits) {
  atomicOr(&word, bits);
}
template <class Word>
EPILOOM_HD Word replace(Word& word, Word old, Word value) {
  return atomicCAS(&word, old, value);
}
#else
template <class Word>
Word load(Word& word) {
  return std::atomic_ref(word).load(std::memory_order_relaxed);
}
template <class Word>
void store(Word& word, Word value) {
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
}
template <class Word>
Word add(Word& word, Word value) {
  return std::atomic_ref(word).fetch_add(value);
}
template <class Word>
void set_bits(Word& word, Word bits) {
  std::atomic_ref(word) |= bits;
}
template <class Word>
Word replace(Word& word, Word old, Word value) {
  std::atomic_ref(word).compare_exchange_strong(old, value);
  return old;
}
#endif

}  // namespace epiloom::racing
