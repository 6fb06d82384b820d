#include "sgm_rows.hpp"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set.
#define HWY_BROKEN_EMU128 0  // Its stand-in has one lane, too few for this file.
#define HWY_WANT_AVX3_DL     // Counts bits in one instruction.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sgm_rows.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h:
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace epiloom::stereo::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Byte = std::uint8_t;
using Total = std::uint16_t;
constexpr hn::CappedTag<Byte, kSpanMultiple> kBytes;
constexpr hn::Repartition<Total, decltype(kBytes)> kTotals;
using Bytes = hn::Vec<decltype(kBytes)>;

/// The cost of the disparities that fill up the span; sums saturate there.
constexpr Byte kFiller = 255;

template <class Tag>
HWY_INLINE Total least_total(Tag tag, hn::Vec<Tag> values) {
  if constexpr (HWY_HAVE_SCALABLE != 0 || hn::MaxLanes(Tag()) <= 8) {
    return hn::GetLane(hn::MinOfLanes(tag, values));
  } else {
    const hn::Half<Tag> half;
    return least_total(half, hn::Min(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
}

HWY_INLINE Byte least_byte(Bytes values) {
  const auto odd = hn::BitCast(kBytes, hn::ShiftRight<8>(hn::BitCast(kTotals, values)));
  return static_cast<Byte>(least_total(kTotals, hn::BitCast(kTotals, hn::Min(values, odd))));
}

void split_right_census(const RowContext& context, int y) {
  const int width = context.problem.images.width();
  const int length = context.right_bytes.width;
  const int column_at_zero = width - 1 - context.problem.range.first;
  const int begin = std::clamp(column_at_zero - width + 1, 0, length);
  const int end = std::clamp(column_at_zero + 1, 0, length);
  const std::uint32_t* HWY_RESTRICT right = &context.problem.images.right(0, y);
  for (int byte = 0; byte < kCensusBytes; ++byte) {
    Byte* HWY_RESTRICT row = &context.right_bytes(0, y * kCensusBytes + byte);
    std::fill_n(row, length, 0);
    for (int i = begin; i < end; ++i) row[i] = Byte(right[column_at_zero - i] >> (8 * byte));
  }
}

void find_census_costs(const RowContext& context, Stretch stretch, Byte* census) {
  const int span = context.span;
  const int width = context.problem.images.width();
  const DisparityRange range = context.problem.range;
  const std::ptrdiff_t pitch = context.right_bytes.width;
  const std::uint32_t* left = &context.problem.images.left(0, stretch.y);
  const Byte* right = &context.right_bytes(width - 1 - stretch.x, stretch.y * kCensusBytes);
  for (int x = stretch.x; x < stretch.x + stretch.pixels; ++x, census += span, --right) {
    const std::uint32_t word = left[x];
    for (int i = 0; i < span; i += int(hn::Lanes(kBytes))) {
      const auto distance = [&](int byte) HWY_ATTR {
        return hn::PopulationCount(hn::Xor(hn::Set(kBytes, Byte(word >> (8 * byte))),
                                           hn::LoadU(kBytes, right + byte * pitch + i)));
      };
      hn::Store(hn::Add(hn::Add(distance(0), distance(1)), hn::Add(distance(2), distance(3))),
                kBytes, census + i);
    }
    const auto overwrite = [&](int begin, int end, Byte cost) {
      if (begin < end) std::fill(census + begin, census + end, cost);
    };
    overwrite(0, std::min(x - range.first - width + 1, range.count), kOutsideCost);
    overwrite(std::max(x - range.first + 1, 0), range.count, kOutsideCost);
    overwrite(range.count, span, kFiller);
  }
}

/// One step of one path.
class Stepper {
 public:
  explicit Stepper(const RowContext& context)
      : span_(context.span),
        step_penalty_(static_cast<Byte>(context.problem.step_penalty)),
        jump_penalty_(context.problem.jump_penalty) {}

  /// Both return the least of the costs that they write.
  HWY_INLINE Byte start(const Byte* census, Byte* after) const {
    std::copy_n(census, span_, after);
    return *std::min_element(census, census + span_);
  }

  HWY_INLINE Byte advance(const Byte* census, const Byte* before, Byte least_of_before, Byte* after,
                          int grey, int grey_before) const {
    constexpr hn::Repartition<std::uint32_t, decltype(kBytes)> kWords;
    const int lanes = static_cast<int>(hn::Lanes(kBytes));
    // Loads at odd offsets would wait for the step before to reach the cache.
    const auto blocks_turned = [&](Bytes values, int words) HWY_ATTR {
      const auto from = hn::And(hn::Iota(kWords, words), hn::Set(kWords, lanes / 4 - 1));
      return hn::BitCast(kBytes, hn::TableLookupLanes(hn::BitCast(kWords, values),
                                                      hn::IndicesFromVec(kWords, from)));
    };
    const auto turned_up = [&](Bytes values) HWY_ATTR {
      return hn::CombineShiftRightBytes<15>(kBytes, values, blocks_turned(values, lanes / 4 - 4));
    };
    const auto turned_down = [&](Bytes values) HWY_ATTR {
      return hn::CombineShiftRightBytes<1>(kBytes, blocks_turned(values, 4), values);
    };
    const Bytes filler = hn::Set(kBytes, kFiller);
    const Bytes step = hn::Set(kBytes, step_penalty_);
    const Bytes jump = hn::Set(kBytes, static_cast<Byte>(jump_penalty_.between(grey, grey_before)));
    const Bytes least_before = hn::Set(kBytes, least_of_before);
    Bytes least = filler;
    Bytes own = hn::Load(kBytes, before);
    Bytes down = turned_down(own);
    Bytes up_before = filler;
    const auto at = [&](int i, Bytes down_after) HWY_ATTR {
      const Bytes up = turned_up(own);
      const Bytes lower = hn::IfThenElse(hn::FirstN(kBytes, 1), up_before, up);
      const Bytes upper = hn::IfThenElse(hn::FirstN(kBytes, lanes - 1), down, down_after);
      const Bytes near = hn::Min(own, hn::SaturatedAdd(hn::Min(lower, upper), step));
      const Bytes message = hn::Min(hn::Sub(near, least_before), jump);
      const Bytes cost = hn::SaturatedAdd(message, hn::Load(kBytes, census + i));
      hn::Store(cost, kBytes, after + i);
      least = hn::Min(least, cost);
      up_before = up;
      down = down_after;
    };
    for (int i = lanes; i < span_; i += lanes) {
      const Bytes next = hn::Load(kBytes, before + i);
      at(i - lanes, turned_down(next));
      own = next;
    }
    at(span_ - lanes, filler);
    return least_byte(least);
  }

 private:
  int span_;
  Byte step_penalty_;
  EdgeAware jump_penalty_;
};

void advance_paths(const RowContext& context, Stretch stretch, Direction direction,
                   const Byte* census, PathCosts before, PathCosts after) {
  const Stepper stepper(context);
  const int span = context.span;
  const DescriptorView& images = context.problem.images;
  const Byte* grey = &images.grey(stretch.x, stretch.y);
  const Byte* grey_before = &images.grey(stretch.x - direction.dx, stretch.y - direction.dy);
  for (int pixel = 0; pixel < stretch.pixels; ++pixel, census += span) {
    Byte* const costs = after.from(pixel, span).costs;
    after.least[pixel] =
        before.costs == nullptr
            ? stepper.start(census, costs)
            : stepper.advance(census, before.from(pixel, span).costs, before.least[pixel], costs,
                              grey[pixel], grey_before[pixel]);
  }
}

void walk_row(const RowContext& context, int y, const Byte* census, Byte* rightward,
              Byte* leftward) {
  const Stepper stepper(context);
  const std::ptrdiff_t span = context.span;
  const int last = context.problem.images.width() - 1;
  const Byte* grey = &context.problem.images.grey(0, y);
  const auto advance = [&](Byte* costs, int x, int before, Byte least) HWY_ATTR {
    return stepper.advance(census + x * span, costs + before * span, least, costs + x * span,
                           grey[x], grey[before]);
  };
  Byte least_rightward = stepper.start(census, rightward);
  Byte least_leftward = stepper.start(census + last * span, leftward + last * span);
  for (int x = 1; x <= last; ++x) {  // Two chains hide each other's waits.
    least_rightward = advance(rightward, x, x - 1, least_rightward);
    least_leftward = advance(leftward, last - x, last - x + 1, least_leftward);
  }
}

template <int kPaths>
void choose_among(const RowContext& context, int y, const Byte* census,
                  std::array<const Byte*, kPaths> paths) {
  const WinnerSink winners = context.winners;
  const int count = winners.range.count;
  const int lanes = static_cast<int>(hn::Lanes(kTotals));
  const int span = context.span;
  const auto none = hn::Set(kTotals, kHighestCost);
  const auto widened = [](const Byte* bytes) HWY_ATTR {
    return hn::PromoteTo(kTotals, hn::Load(hn::Rebind<Byte, decltype(kTotals)>(), bytes));
  };
  // Each pass takes several pixels, so that their long reductions overlap.
  constexpr int kPixels = 4;
  alignas(kSpanMultiple) std::array<std::array<Total, DisparityRange::kMaxCount>, kPixels> totals;
  std::array<Total, kPixels> least{};
  std::array<int, kPixels> best{};
  for (int first = 0; first < winners.fine.width; first += kPixels) {
    const int pixels = std::min(kPixels, winners.fine.width - first);
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const std::ptrdiff_t offset = std::ptrdiff_t{first + pixel} * span;
      auto lowest = none;
      for (int i = 0; i < count; i += lanes) {
        auto total = hn::Mul(widened(census + offset + i), hn::Set(kTotals, Total(1 - kPaths)));
        for (const Byte* path : paths) total = hn::Add(total, widened(path + offset + i));
        if (i + lanes > count) total = hn::IfThenElse(hn::FirstN(kTotals, count - i), total, none);
        hn::Store(total, kTotals, &totals[pixel][i]);
        lowest = hn::Min(lowest, total);
      }
      least[pixel] = least_total(kTotals, lowest);
    }
    const auto least_where = [&](int pixel, const auto& value_of) HWY_ATTR {
      auto lowest = none;
      auto indices = hn::Iota(kTotals, 0);
      for (int i = 0; i < count; i += lanes, indices = hn::Add(indices, hn::Set(kTotals, lanes)))
        lowest = hn::Min(lowest, value_of(hn::Load(kTotals, &totals[pixel][i]), indices));
      return least_total(kTotals, lowest);
    };
    for (int pixel = 0; pixel < pixels; ++pixel) {
      best[pixel] = least_where(pixel, [&](auto total, auto indices) HWY_ATTR {
        return hn::IfThenElse(hn::Eq(total, hn::Set(kTotals, least[pixel])), indices, none);
      });
    }
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const int index = best[pixel];
      const int rival = least_where(pixel, [&](auto total, auto indices) HWY_ATTR {
        const auto from_below = hn::Sub(indices, hn::Set(kTotals, Total(index - 1)));
        return hn::IfThenElse(hn::Lt(from_below, hn::Set(kTotals, 3)), none, total);
      });
      const int offset = tip_offset(totals[pixel][std::max(index - 1, 0)], least[pixel],
                                    totals[pixel][std::min(index + 1, count - 1)]);
      winners.take(first + pixel, y, {match_key(least[pixel], index), rival, offset});
    }
  }
}

void choose_winners(const RowContext& context, int y, const Byte* census,
                    std::span<const Byte* const> p) {
  p.size() == 4
      ? choose_among<4>(context, y, census, {p[0], p[1], p[2], p[3]})
      : choose_among<8>(context, y, census, {p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]});
}

}  // namespace epiloom::stereo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace epiloom::stereo {

HWY_EXPORT(split_right_census);
HWY_EXPORT(find_census_costs);
HWY_EXPORT(advance_paths);
HWY_EXPORT(walk_row);
HWY_EXPORT(choose_winners);

void split_right_census(const RowContext& context, int y) {
  HWY_DYNAMIC_DISPATCH(split_right_census)(context, y);
}
void find_census_costs(const RowContext& context, Stretch stretch, std::uint8_t* census) {
  HWY_DYNAMIC_DISPATCH(find_census_costs)(context, stretch, census);
}
void advance_paths(const RowContext& context, Stretch stretch, Direction direction,
                   const std::uint8_t* census, PathCosts before, PathCosts after) {
  HWY_DYNAMIC_DISPATCH(advance_paths)(context, stretch, direction, census, before, after);
}
void walk_row(const RowContext& context, int y, const std::uint8_t* census, std::uint8_t* rightward,
              std::uint8_t* leftward) {
  HWY_DYNAMIC_DISPATCH(walk_row)(context, y, census, rightward, leftward);
}
void choose_winners(const RowContext& context, int y, const std::uint8_t* census,
                    std::span<const std::uint8_t* const> paths) {
  HWY_DYNAMIC_DISPATCH(choose_winners)(context, y, census, paths);
}

}  // namespace epiloom::stereo
#endif
