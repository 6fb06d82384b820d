#pragma once

#include "epiloom/work.hpp"

namespace epiloom::metrics {

/// Counts the mean of each figure over `rows`, a view or pair each. One with a NaN is left out.
template <std::size_t N>
void add_means(Planner& planner, const std::array<std::string, N>& names,
               const std::vector<Pending<Held<std::array<double, N>>>>& rows) {
  if (rows.empty()) return;
  const Work work{.phase = "mean", .needs = {rows.begin(), rows.end()}, .effort = 0.1};
  planner.add_measurement(work, [names, rows](Task& task) {
    for (std::size_t i = 0; i < N; ++i) {
      double sum = 0;
      for (const auto row : rows) sum += task.get_in_place(row).value()[i];
      if (!std::isnan(sum)) task.count(names[i], sum / double(rows.size()));
    }
  });
}

}  // namespace epiloom::metrics
