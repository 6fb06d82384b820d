#include "plain_stereo.hpp"

#include <algorithm>
#include <cmath>

#include "property.hpp"
#include "stereo.hpp"

namespace epiloom::test {
namespace {

using Costs = std::vector<int>;
using Volume = std::vector<Costs>;  ///< By pixel.

class PlainMatcher {
 public:
  PlainMatcher(const StereoPair& pair, const Json& options)
      : left_(pair.left.view()),
        right_(pair.right.view()),
        options_(options),
        first_(number("min_disparity")),
        count_(number("disparities")) {}

  std::vector<float> sgm() const {
    const Volume data = census_costs(32);
    Volume totals = data;
    const std::vector<std::pair<int, int>> directions{{1, 0}, {-1, 0},  {0, 1},  {0, -1},
                                                      {1, 1}, {-1, -1}, {1, -1}, {-1, 1}};
    for (const auto& [dx, dy] : std::span(directions).first(number("paths"))) {
      Volume path = data;
      for (int i = 0; i < pixels(); ++i) {
        const int x = dx < 0 ? left_.width - 1 - i % left_.width : i % left_.width;
        const int y = dy < 0 ? left_.height - 1 - i / left_.width : i / left_.width;
        if (!contains(x - dx, y - dy)) continue;
        const Costs& before = path[at(x - dx, y - dy)];
        const int least = std::ranges::min(before);
        const int jump = edge_aware("p2", "p2_drop", "p2_at_edges", x, y, dx, dy);
        for (int d = 0; d < count_; ++d) {
          int best = std::min(before[d], least + jump);
          if (d > 0) best = std::min(best, before[d - 1] + number("p1"));
          if (d + 1 < count_) best = std::min(best, before[d + 1] + number("p1"));
          path[at(x, y)][d] += best - least;
          totals[at(x, y)][d] += best - least;
        }
      }
    }
    return filtered(totals);
  }

  std::vector<float> belief_propagation() const {
    const Volume data = census_costs(number("data_cap"));
    const std::vector<std::pair<int, int>> sides{{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    std::vector<Volume> heard(4, Volume(pixels(), Costs(count_)));  // From the pixel at -side.
    const auto belief = [&](int pixel, int without_side) {
      Costs sum = data[pixel];
      for (int side = 0; side < 4; ++side) {
        for (int d = 0; d < count_ && side != without_side; ++d) sum[d] += heard[side][pixel][d];
      }
      return sum;
    };
    const auto listen = [&](int pixel, std::vector<Volume>& into) {
      const int x = pixel % left_.width;
      const int y = pixel / left_.width;
      for (int side = 0; side < 4; ++side) {
        const auto [dx, dy] = sides[side];
        if (!contains(x - dx, y - dy)) continue;
        const Costs offers = belief(at(x - dx, y - dy), side ^ 1);
        const int least = std::ranges::min(offers);
        const int step = number("smoothness_step");
        const int cap = edge_aware("smoothness_cap", "smoothness_cap_drop",
                                   "smoothness_cap_at_edges", x, y, dx, dy);
        for (int d = 0; d < count_; ++d) {
          int& message = into[side][pixel][d] = cap;
          for (int e = 0; e < count_; ++e)
            message = std::min(message, offers[e] + step * std::abs(d - e) - least);
        }
      }
    };
    for (int iteration = 0; iteration < number("iterations"); ++iteration) {
      for (int pixel = 0; pixel < pixels(); ++pixel) {
        if ((pixel % left_.width + pixel / left_.width + iteration) % 2 == 0) listen(pixel, heard);
      }
    }
    std::vector<Volume> last = heard;
    for (int pixel = 0; pixel < pixels(); ++pixel) listen(pixel, last);
    heard = last;
    Volume totals;
    for (int pixel = 0; pixel < pixels(); ++pixel) totals.push_back(belief(pixel, -1));
    return filtered(totals);
  }

 private:
  int number(const char* name) const { return options_.at(name); }
  bool flag(const char* name) const { return options_.at(name); }
  int pixels() const { return left_.width * left_.height; }
  int at(int x, int y) const { return y * left_.width + x; }
  bool contains(int x, int y) const {
    return x >= 0 && y >= 0 && x < left_.width && y < left_.height;
  }
  static int grey(const StereoImageView& image, int x, int y) {
    return image.grey(clamp(x, 0, image.width - 1), clamp(y, 0, image.height - 1));
  }
  int edge_aware(const char* highest, const char* drop, const char* lowest, int x, int y, int dx,
                 int dy) const {
    const int contrast = std::abs(grey(left_, x, y) - grey(left_, x - dx, y - dy));
    return std::min(number(highest),
                    std::max(number(highest) - number(drop) * contrast, number(lowest)));
  }

  static unsigned census(const StereoImageView& image, int x, int y) {
    unsigned bits = 0;
    for (int dy = -2; dy <= 2; ++dy) {
      const int reach = 4 - std::abs(dy);
      for (int dx = -reach; dx <= reach; ++dx) {
        if (dx == 0 && dy == 0) continue;
        bits = 2 * bits + (grey(image, x + dx, y + dy) > grey(image, x, y) ? 1 : 0);
      }
    }
    return bits;
  }

  Volume census_costs(int cap) const {
    Volume volume(pixels(), Costs(count_, std::min(12, cap)));
    for (int y = 0; y < left_.height; ++y) {
      for (int x = 0; x < left_.width; ++x) {
        for (int d = 0; d < count_; ++d) {
          if (const int match = x - first_ - d; contains(match, y)) {
            volume[at(x, y)][d] =
                std::min(std::popcount(census(left_, x, y) ^ census(right_, match, y)), cap);
          }
        }
      }
    }
    return volume;
  }

  float estimate(const Costs& costs, int best) const {
    for (int d = 0; d < count_; ++d) {
      if (std::abs(d - best) > 1 && costs[d] * (100 - number("uniqueness")) <= costs[best] * 100)
        return kNoDisparity;
    }
    double steps = 0;
    if (flag("subpixel") && best > 0 && best + 1 < count_) {
      const double slope = std::max(costs[best - 1], costs[best + 1]) - costs[best];
      steps = std::min(std::floor(16 * (costs[best - 1] - costs[best + 1]) / slope + 0.5), 15.0);
    }
    return static_cast<float>(first_ + best + steps / 32);
  }

  std::vector<float> filtered(const Volume& totals) const {
    std::vector<std::pair<int, int>> winners;  // Cost and index.
    std::vector<std::pair<int, int>> claims(pixels(), {INT_MAX, 0});
    for (int pixel = 0; pixel < pixels(); ++pixel) {
      const auto best = std::ranges::min_element(totals[pixel]);
      const auto& winner = winners.emplace_back(*best, best - totals[pixel].begin());
      if (const int d = first_ + winner.second; contains(pixel % left_.width - d, 0))
        claims[pixel - d] = std::min(claims[pixel - d], winner);
    }
    std::vector<float> map(pixels(), kNoDisparity);
    for (int pixel = 0; pixel < pixels(); ++pixel) {
      const int best = winners[pixel].second;
      if (!contains(pixel % left_.width - first_ - best, 0)) continue;
      const int difference = std::abs(claims[pixel - first_ - best].second - best);
      if (!flag("left_right_check") || difference <= number("left_right_max_difference"))
        map[pixel] = estimate(totals[pixel], best);
    }
    return without_speckles(flag("median") ? median(map) : map);
  }

  std::vector<float> median(const std::vector<float>& map) const {
    std::vector<float> result;
    for (int pixel = 0; pixel < pixels(); ++pixel) {
      std::vector<float> near(9);
      for (int i = 0; i < 9; ++i) {
        near[i] = map[at(clamp(pixel % left_.width + i % 3 - 1, 0, left_.width - 1),
                         clamp(pixel / left_.width + i / 3 - 1, 0, left_.height - 1))];
      }
      std::erase(near, kNoDisparity);
      std::ranges::sort(near);
      result.push_back(near.size() < 5 ? kNoDisparity : near[(near.size() - 1) / 2]);
    }
    return result;
  }

  std::vector<float> without_speckles(std::vector<float> map) const {
    std::vector<bool> seen(pixels());
    for (int seed = 0; seed < pixels(); ++seed) {
      if (seen[seed]) continue;
      seen[seed] = true;
      std::vector<int> region{seed};
      for (std::size_t i = 0; i < region.size(); ++i) {
        for (const auto& [dx, dy] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}}) {
          const int x = region[i] % left_.width + dx;
          const int y = region[i] / left_.width + dy;
          if (contains(x, y) && !seen[at(x, y)] &&
              std::abs(map[at(x, y)] - map[region[i]]) <= float(number("speckle_range"))) {
            seen[region.emplace_back(at(x, y))] = true;
          }
        }
      }
      if (std::ssize(region) > number("speckle_size")) continue;
      for (const int pixel : region) map[pixel] = kNoDisparity;
    }
    return map;
  }

  StereoImageView left_;
  StereoImageView right_;
  const Json& options_;
  int first_;
  int count_;
};

}  // namespace

std::vector<float> plain_sgm(const StereoPair& pair, const Json& options) {
  return PlainMatcher(pair, options).sgm();
}

std::vector<float> plain_belief_propagation(const StereoPair& pair, const Json& options) {
  return PlainMatcher(pair, options).belief_propagation();
}

MatchingCase any_matching_case(int max_count) {
  const int count = std::max(any_int(1, max_count) >> any_int(0, 4), 1);
  const int width = any_int(0, 3) == 0 ? any_int(250, 600) : any_int(1, 70);
  const int disparity = any_int(-width / 4, width / 4);
  const StereoScene scene{.shape = {width, any_int(1, clamp(400'000 / width / count, 1, 70))},
                          .channels = any_int(0, 1) == 0 ? 1 : any_int(3, 4),
                          .seed = static_cast<std::uint32_t>(any_int(1, 1000)),
                          .background_px = static_cast<double>(disparity),
                          .foreground_px = disparity + 4.0,
                          .slant_px = std::min(width / 16, 2) * 1.0,
                          .noise = any_real(0, 40)};
  return {make_stereo_pair(scene).pair,
          {{"disparities", count},
           {"min_disparity", disparity - any_int(-1, count)},
           {"uniqueness", any_int(0, 15)},
           {"subpixel", any_int(0, 3) > 0},
           {"left_right_check", any_int(0, 3) > 0},
           {"left_right_max_difference", any_int(0, 2)},
           {"median", any_int(0, 1) > 0},
           {"speckle_size", any_int(0, 1) * any_int(1, 60)},
           {"speckle_range", any_int(0, 2)}}};
}

}  // namespace epiloom::test
