#pragma once

#include "descriptors.hpp"
#include "winners.hpp"

// One level of constant-space belief propagation (Yang, Wang and Ahuja, CVPR 2010). A node of level
// l stands for 2^l x 2^l pixels, and keeps a few candidate disparities.

namespace epiloom::stereo {

inline constexpr int kMaxCandidates = 64;
inline constexpr int kMaxSamplesAcross = 4;
/// Left, right, above, below; `side ^ 1` is the opposite one.
inline constexpr int kSides = 4;

using Floats = Eigen::Array4f;

/// Four candidates' values, which move as one.
template <class T>
struct alignas(4 * sizeof(T)) Quad {
  T values[4];  // NOLINT(*-avoid-c-arrays): `std::array` is host code.

  EPILOOM_HD T& operator[](int i) { return values[i]; }
  EPILOOM_HD T operator[](int i) const { return values[i]; }

  EPILOOM_HD Floats floats() const { return Floats(as<float>().values); }
  /// Rounds if `T` is whole.
  EPILOOM_HD static Quad from(const Floats& floats) {
    Quad<float> quad;
    for (int i = 0; i < 4; ++i) quad[i] = std::is_integral_v<T> ? floats[i] + 0.5F : floats[i];
    return quad.template as<T>();
  }

  template <class To>
  EPILOOM_HD Quad<To> as() const {
#ifdef __CUDACC__
    const Quad quad = *this;  // One load.
    return {To(quad[0]), To(quad[1]), To(quad[2]), To(quad[3])};
#else
    using FromVector [[gnu::vector_size(4 * sizeof(T))]] = T;
    using ToVector [[gnu::vector_size(4 * sizeof(To))]] = To;
    return std::bit_cast<Quad<To>>(
        __builtin_convertvector(std::bit_cast<FromVector>(*this), ToVector));
#endif
  }
};

/// Costs are scaled so that any belief fits 16 bits.
struct Energy {
  DescriptorView images;
  DisparityRange range;
  MatchingCost cost;
  int data_cap;
  float data_weight;
  float smoothness_step;
  EdgeAware smoothness_cap;

  EPILOOM_HD int distance(std::uint32_t left, std::uint32_t right) const {
    return cost == MatchingCost::census ? hamming_distance(left, right)
                                        : color_distance(left, right);
  }
};

/// A square grid of left pixels, which are matched together.
template <int kAcross>
class Samples {
 public:
  /// Those that stand for a node.
  EPILOOM_HD static Samples of_node(const Energy& energy, int level, int x, int y) {
    const int spacing = (1 << level) / kAcross;
    return {energy, (x << level) + spacing / 2, (y << level) + spacing / 2, spacing};
  }

  EPILOOM_HD Samples(const Energy& energy, int first_x, int first_y, int spacing) {
    EPILOOM_UNROLL
    for (int j = 0; j < kAcross; ++j) {
      const int y = clamp(first_y + j * spacing, 0, energy.images.height() - 1);
      right_rows_[j] = &energy.images.right(0, y);
      EPILOOM_UNROLL
      for (int i = 0; i < kAcross; ++i) {
        const int x = clamp(first_x + i * spacing, 0, energy.images.width() - 1);
        left_[j][i] = energy.images.left(x, y);
        first_matches_[i] = x - energy.range.first;
      }
    }
  }

  /// Capped, and not yet weighted.
  EPILOOM_HD int cost(const Energy& energy, int index) const {
    int sum = 0;
    EPILOOM_UNROLL
    for (int i = 0; i < kAcross; ++i) {
      const int match = first_matches_[i] - index;
      if (!energy.images.words.contains(match, 0)) {
        sum += kAcross * min(kOutsideCost, energy.data_cap);
        continue;
      }
      EPILOOM_UNROLL
      for (int j = 0; j < kAcross; ++j)
        sum += min(energy.distance(left_[j][i], right_rows_[j][match]), energy.data_cap);
    }
    return sum;
  }

 private:
  // NOLINTBEGIN(*-avoid-c-arrays)
  std::uint32_t left_[kAcross][kAcross];
  const std::uint32_t* right_rows_[kAcross];
  int first_matches_[kAcross];
  // NOLINTEND(*-avoid-c-arrays)
};

/// Calls `use` with the samples of a node.
template <class Use>
EPILOOM_HD void with_samples(const Energy& energy, int level, int x, int y, const Use& use) {
  if (level == 0) return use(Samples<1>::of_node(energy, level, x, y));
  if (level == 1) return use(Samples<2>::of_node(energy, level, x, y));
  use(Samples<kMaxSamplesAcross>::of_node(energy, level, x, y));
}

/// `Message` is `std::uint16_t` or `float`. Candidates come in groups of four, the last filled up
/// with repeats. A row's even and odd nodes lie apart, as a step updates only one of them.
template <class Message>
struct Level {
  int level;
  int width;
  int height;
  int candidates;
  Quad<std::uint16_t>* all_indices;
  Quad<Message>* all_data;
  Quad<Message>* all_offers;

  EPILOOM_HD int groups() const { return divide_up(candidates, 4); }
  EPILOOM_HD int half_width() const { return (width + 1) / 2; }
  EPILOOM_HD std::size_t plane_size() const { return unsigned(2 * height * half_width()); }
  EPILOOM_HD int node(int x, int y) const { return (2 * y + (x & 1)) * half_width() + (x >> 1); }

  EPILOOM_HD Quad<std::uint16_t>& indices(int node, int group) const {
    return all_indices[group * plane_size() + node];
  }
  EPILOOM_HD Quad<Message>& data(int node, int group) const {
    return all_data[group * plane_size() + node];
  }
  /// The data cost plus the messages from the three other sides. The neighbour on `side` makes its
  /// message from them, for its own candidates.
  EPILOOM_HD Quad<Message>& offers(int node, int group, int side) const {
    return all_offers[(group * kSides + side) * plane_size() + node];
  }
};

}  // namespace epiloom::stereo
