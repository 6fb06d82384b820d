#pragma once

#include <Eigen/Cholesky>
#include <optional>

#include "pcg_kernels.hpp"

namespace epiloom::bundle {

/// The reduced system of a few cameras, solved exactly on the host.
template <int N>
class DenseSystem {
 public:
  DenseSystem(const Layout& layout, const std::vector<PoseMap>& pose_maps)
      : layout_(layout), links_{.pose_maps = pose_maps.empty() ? nullptr : pose_maps.data()} {
    int count = 0;
    for (const std::uint32_t mask : layout.masks) {
      for (int slot = 0; slot < N; ++slot)
        places_.push_back((mask >> slot & 1U) != 0 ? count++ : -1);
    }
    matrix_.setZero(count, count);
  }

  /// Adds `entry(row, column)` between the slots of two images, and its transpose.
  template <class Entry>
  void add(Index row_image, Index column_image, const Entry& entry) {
    for_each_group(column_image, [&](Index column_link, int column_group) {
      Vector<N> rows[N];
      for (int row = 0; row < N; ++row) {
        for (int column = 0; column < N; ++column) rows[row][column] = entry(row, column);
        rows[row] = links_.mapped(column_link, rows[row], false);
      }
      for_each_group(row_image, [&](Index row_link, int row_group) {
        for_each_unknown(column_group, [&](int slot, int column) {
          Vector<N> values;
          for (int row = 0; row < N; ++row) values[row] = rows[row][slot];
          values = links_.mapped(row_link, values, false);
          for_each_unknown(row_group, [&](int row_slot, int row) {
            matrix_(max(row, column), min(row, column)) +=
                (row == column ? 2.0 : 1.0) * values[row_slot];
          });
        });
      });
    });
  }

  /// Turns the right side into the solution, and returns what the linear model gains by it; none if
  /// rounding has left the matrix indefinite.
  std::optional<double> solve(const std::vector<Vector<N>>& damping,
                              std::vector<Vector<N>>& vectors) {
    Eigen::VectorXd right_side(matrix_.rows());
    for (int group = 0; group < layout_.group_count(); ++group) {
      for_each_unknown(group, [&](int slot, int place) {
        matrix_(place, place) += damping[group][slot];
        right_side[place] = vectors[group][slot];
      });
    }
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(matrix_);
    if (factor.info() != Eigen::Success) return std::nullopt;
    const Eigen::VectorXd solution = factor.solve(right_side);
    for (int group = 0; group < layout_.group_count(); ++group) {
      for_each_unknown(group,
                       [&](int slot, int place) { vectors[group][slot] = float(solution[place]); });
    }
    return solution.dot(right_side) / 2;
  }

 private:
  template <class Visit>
  void for_each_group(Index image, const Visit& visit) const {
    for (Index link = 0; link < kLinksPerImage; ++link) {
      if (const int group = layout_.images[image].groups[link]; group != kNoGroup)
        visit(image * kLinksPerImage + link, group);
    }
  }
  template <class Visit>
  void for_each_unknown(int group, const Visit& visit) const {
    for (int slot = 0; slot < N; ++slot) {
      if (const int place = places_[group * N + slot]; place >= 0) visit(slot, place);
    }
  }

  const Layout& layout_;
  Links links_;
  std::vector<int> places_;  ///< By group and slot; -1 for one that is fixed.
  Eigen::MatrixXd matrix_;   ///< The lower half.
};

}  // namespace epiloom::bundle
