#pragma once

#include "csbp_level.hpp"
#include "epiloom/teams.hpp"

namespace epiloom::stereo {

// NOLINTBEGIN(*-avoid-c-arrays): `std::array` is host code.

/// The least of `keys` that is at least `floor`.
EPILOOM_HD unsigned least_from(unsigned floor, const unsigned* keys, int count) {
  unsigned least = ~floor;
  EPILOOM_UNROLL
  for (int i = 0; i < count; ++i) least = min(least, keys[i] - floor);
  return least + floor;
}

/// A team gives a node of the coarsest level its cheapest disparities, from a piece of the range
/// at a time.
template <class Message>
struct ChooseFirst {
  Energy energy;
  Level<Message> level;
  bool prefers_local_minima;

  static constexpr int kPiece = 256;
  static constexpr unsigned kIndexBits = 11;
  static constexpr unsigned kNoMinimum = 1U << 31U;
  static_assert(DisparityRange::kMaxCount <= 1 << kIndexBits);

  template <class NodeSamples>
  EPILOOM_HD unsigned key_of(const NodeSamples& samples, int index) const {
    const int cost = samples.cost(energy, index);
    const bool is_set_back =
        prefers_local_minima &&
        ((index > 0 && samples.cost(energy, index - 1) <= cost) ||
         (index + 1 < energy.range.count && samples.cost(energy, index + 1) < cost));
    return (is_set_back ? kNoMinimum : 0) | unsigned(cost) << kIndexBits | unsigned(index);
  }

  EPILOOM_HD void operator()(int thread, int task) const {
    constexpr int kNew = kPiece / Team::kSize;
    constexpr int kKept = kMaxCandidates / Team::kSize;
    const int x = task % level.width;
    const int y = task / level.width;
    unsigned keys[kNew + kKept];  // A thread keeps the slots `thread + i * Team::kSize`.
    unsigned kept[kKept];
    for (unsigned& key : kept) key = ~0U;
    for (int first = 0; first < energy.range.count; first += kPiece) {
      with_samples(energy, level.level, x, y, [&](const auto& samples) {
        EPILOOM_UNROLL
        for (int i = 0; i < kNew; ++i) {
          const int index = first + i * Team::kSize + thread;
          keys[i] = index < energy.range.count ? key_of(samples, index) : ~0U;
        }
      });
      for (int i = 0; i < kKept; ++i) keys[kNew + i] = kept[i];
      unsigned key = 0;
      EPILOOM_UNROLL
      for (int i = 0; i < kKept; ++i) {
        for (int owner = 0; owner < Team::kSize; ++owner) {
          const int slot = i * Team::kSize + owner;
          if (slot >= 4 * level.groups()) break;
          if (slot < level.candidates)
            key = Team::least(least_from(slot == 0 ? 0 : key + 1, keys, kNew + kKept));
          if (owner == thread) kept[i] = key;
        }
      }
    }
    EPILOOM_UNROLL
    for (int i = 0; i < kKept; ++i) store(level.node(x, y), i * Team::kSize + thread, kept[i]);
  }

  EPILOOM_HD void store(int node, int slot, unsigned key) const {
    const int group = slot / 4;
    if (group >= level.groups()) return;
    const auto cost = static_cast<float>((key & ~kNoMinimum) >> kIndexBits);
    const Message data = Quad<Message>::from(Floats::Constant(energy.data_weight * cost))[0];
    level.indices(node, group)[slot % 4] = key % (1U << kIndexBits);
    level.data(node, group)[slot % 4] = data;
    for (int side = 0; side < kSides; ++side) level.offers(node, group, side)[slot % 4] = data;
  }
};

/// Gives a node the best of its parent's candidates, by its own data and the parent's messages.
template <class Message>
struct Inherit {
  Energy energy;
  Level<Message> parents;
  Level<Message> level;

  /// The four offers hold each message three times; at this weight the data counts double.
  static constexpr float kOfferWeight = 1.0F / 8;

  EPILOOM_HD void operator()(int x, int y) const {
    const int parent = parents.node(x / 2, y / 2);
    unsigned keys[kMaxCandidates];
    Quad<Message> data[kMaxCandidates / 4];
    with_samples(energy, level.level, x, y, [&](const auto& samples) {
      for (int group = 0; group < parents.groups(); ++group) {
        const Quad<std::uint16_t> indices = parents.indices(parent, group);
        Quad<int> costs;
        EPILOOM_UNROLL
        for (int i = 0; i < 4; ++i) costs[i] = samples.cost(energy, indices[i]);
        const Floats own = energy.data_weight * costs.floats();
        data[group] = Quad<Message>::from(own);
        Floats heard = -float{kSides} * parents.data(parent, group).floats();
        for (int side = 0; side < kSides; ++side)
          heard += parents.offers(parent, group, side).floats();
        const auto scores = Quad<int>::from(own + float{kOfferWeight} * heard);
        for (int i = 0, slot = 4 * group; i < 4; ++i, ++slot)
          keys[slot] = slot < parents.candidates ? scores[i] * kMaxCandidates + slot : ~0U;
      }
    });

    const int node = level.node(x, y);
    unsigned key = 0;
    for (int group = 0; group < level.groups(); ++group) {
      Quad<std::uint16_t> indices;
      Quad<Message> own_data;
      Quad<Message> offers[kSides];
      EPILOOM_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (4 * group + i < level.candidates)
          key = least_from(group + i == 0 ? 0 : key + 1, keys, 4 * parents.groups());
        const int from = static_cast<int>(key % kMaxCandidates / 4);
        const int slot = static_cast<int>(key % 4);
        indices[i] = parents.indices(parent, from)[slot];
        own_data[i] = data[from][slot];
        const Message parent_data = parents.data(parent, from)[slot];
        for (int side = 0; side < kSides; ++side)
          offers[side][i] = own_data[i] + (parents.offers(parent, from, side)[slot] - parent_data);
      }
      level.indices(node, group) = indices;
      level.data(node, group) = own_data;
      for (int side = 0; side < kSides; ++side) level.offers(node, group, side) = offers[side];
    }
  }
};

/// What one group of a node's candidates hears from each side, and believes.
struct Beliefs {
  Quad<std::uint16_t> indices;
  Floats totals;
  Floats messages[kSides];

  template <class Message>
  EPILOOM_HD Beliefs(const Energy& energy, const Level<Message>& level, int x, int y, int group)
      : indices(level.indices(level.node(x, y), group)),
        totals(level.data(level.node(x, y), group).floats()) {
    EPILOOM_UNROLL
    for (int side = 0; side < kSides; ++side) {
      const int step = side % 2 == 0 ? -1 : 1;
      const int other_x = side < 2 ? x + step : x;
      const int other_y = side < 2 ? y : y + step;
      messages[side].setZero();
      if (other_x < 0 || other_y < 0 || other_x >= level.width || other_y >= level.height) continue;
      const int cap = level.level > 0
                          ? energy.smoothness_cap.highest
                          : energy.smoothness_cap.between(energy.images.grey(x, y),
                                                          energy.images.grey(other_x, other_y));
      messages[side] = hear(level, level.node(other_x, other_y), side ^ 1, energy.smoothness_step)
                           .min(static_cast<float>(cap));
      totals += messages[side];
    }
  }

  template <class Message>
  EPILOOM_HD Floats hear(const Level<Message>& level, int sender, int side, float step) const {
    const Floats own = indices.floats();
    Floats message = Floats::Constant(kHighestCost);
    Floats least = message;
    for (int group = 0; group < level.groups(); ++group) {
      const Floats offered = level.indices(sender, group).floats();
      const Floats offers = level.offers(sender, group, side).floats();
      least = least.min(offers);
      EPILOOM_UNROLL
      for (int j = 0; j < 4; ++j)
        message = message.min(offers[j] + step * (own - offered[j]).abs());
    }
    return message - least.minCoeff();
  }
};

/// Updates the nodes of one colour of the checkerboard. The grid has the groups side by side.
template <class Message>
struct PassMessages {
  Energy energy;
  Level<Message> level;
  int color;

  EPILOOM_HD void operator()(int cell, int y) const {
    const int group = cell / level.half_width();
    const int x = 2 * (cell - group * level.half_width()) + ((y + color) & 1);
    if (x >= level.width) return;
    const Beliefs beliefs(energy, level, x, y, group);
    EPILOOM_UNROLL
    for (int side = 0; side < kSides; ++side) {
      level.offers(level.node(x, y), group, side) =
          Quad<Message>::from(beliefs.totals - beliefs.messages[side]);
    }
  }
};

/// Gives each pixel its best candidate. Its neighbours in the range need not be candidates, so the
/// fraction comes from the data costs of 3x3 pixels.
template <class Message>
struct Decide {
  Energy energy;
  Level<Message> level;
  WinnerSink winners;

  EPILOOM_HD void operator()(int x, int y) const {
    std::uint32_t keys[kMaxCandidates];
    Winner winner{~0U, kHighestCost, 0};
    for (int group = 0; group < level.groups(); ++group) {
      const Beliefs beliefs(energy, level, x, y, group);
      for (int i = 0; i < 4; ++i) {
        keys[4 * group + i] = match_key(int(beliefs.totals[i]), beliefs.indices[i]);
        winner.key = min(winner.key, keys[4 * group + i]);
      }
    }
    const int best = index_of(winner.key);
    for (int slot = 0; slot < level.candidates; ++slot) {
      if (abs(index_of(keys[slot]) - best) > 1)
        winner.rival = min(winner.rival, cost_of(keys[slot]));
    }
    const Samples<3> window(energy, x - 1, y - 1, 1);
    winner.offset = tip_offset(window.cost(energy, best - 1), window.cost(energy, best),
                               window.cost(energy, best + 1));
    winners.take(x, y, winner);
  }
};

// NOLINTEND(*-avoid-c-arrays)

}  // namespace epiloom::stereo
