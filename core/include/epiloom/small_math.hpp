#pragma once

#include <bit>

#include "epiloom/teams.hpp"

// Vectors and symmetric matrices of a fixed size, laid out for a GPU's registers and wide loads.

/// A loop that is unrolled on the GPU.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EPILOOM_FOR(index, count) EPILOOM_UNROLL for (int index = 0; index < (count); ++index)
// NOLINTEND(bugprone-macro-parentheses)

namespace epiloom {

EPILOOM_HD int bit_count(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

/// As `std::bit_width`, which nvcc accepts in device code but gets wrong for 64 bits.
EPILOOM_HD int bit_length(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(bits));
#else
  return static_cast<int>(std::bit_width(bits));
#endif
}

/// `bits` is not 0.
EPILOOM_HD int lowest_bit(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

template <int N, class T = float>
struct alignas(16) Vector {
  T values[N];

  EPILOOM_HD T& operator[](int i) { return values[i]; }
  EPILOOM_HD const T& operator[](int i) const { return values[i]; }

  EPILOOM_HD void add(T scale, const Vector& other) {
    EPILOOM_FOR(i, N) values[i] += scale * other[i];
  }
  EPILOOM_HD T dot(const Vector& other) const {
    T sum = 0;
    EPILOOM_FOR(i, N) sum += values[i] * other[i];
    return sum;
  }
  EPILOOM_HD double precise_dot(const Vector& other) const {
    double sum = 0;
    EPILOOM_FOR(i, N) sum += double(values[i]) * other[i];
    return sum;
  }
  /// 0 where `mask` has no bit.
  EPILOOM_HD Vector masked(std::uint32_t mask) const {
    Vector kept;
    EPILOOM_FOR(i, N) kept[i] = (mask >> i & 1U) != 0 ? values[i] : 0;
    return kept;
  }
  EPILOOM_HD void sum_over_team() { EPILOOM_FOR(i, N) values[i] = Team::sum(values[i]); }
};

/// The lower half of a symmetric matrix, or a lower triangular one.
template <int N, class T = float>
struct Triangle {
  static constexpr int kCount = N * (N + 1) / 2;

  Vector<kCount, T> packed;

  EPILOOM_HD static constexpr int place(int row, int column) {
    return row >= column ? row * (row + 1) / 2 + column : column * (column + 1) / 2 + row;
  }
  EPILOOM_HD T& operator()(int row, int column) { return packed[place(row, column)]; }
  EPILOOM_HD T operator()(int row, int column) const { return packed[place(row, column)]; }

  /// Adds a bᵀ, for products that are symmetric once all are added.
  template <class U>
  EPILOOM_HD void add_product(const Vector<N, U>& a, const Vector<N, U>& b) {
    EPILOOM_FOR(row, N) {
      EPILOOM_FOR(column, row + 1) (*this)(row, column) += T(a[row]) * T(b[column]);
    }
  }
};

/// L⁻¹ of a matrix L Lᵀ. In floats it keeps twice the digits that the inverse would.
template <int N>
struct InverseFactor {
  Triangle<N> lower;

  /// A pivot that rounding left below `floor` times its diagonal entry is raised to that.
  template <class T>
  EPILOOM_HD static InverseFactor of(Triangle<N, T> matrix, T floor) {
    EPILOOM_FOR(row, N) {
      const T least = floor * std::abs(matrix(row, row)) + T(1e-30);
      EPILOOM_FOR(column, row + 1) {
        T rest = matrix(row, column);
        EPILOOM_FOR(k, column) rest -= matrix(row, k) * matrix(column, k);
        // The diagonal holds its reciprocal.
        matrix(row, column) = column < row ? rest * matrix(column, column)
                                           : 1 / std::sqrt(max(std::abs(rest), least));
      }
    }
    InverseFactor result;
    EPILOOM_FOR(row, N) {
      EPILOOM_FOR(column, row) {
        T sum = 0;
        EPILOOM_FOR(k, row - column) sum += matrix(row, column + k) * matrix(column + k, column);
        matrix(row, column) = -sum * matrix(row, row);
      }
    }
    EPILOOM_FOR(i, Triangle<N>::kCount) result.lower.packed[i] = float(matrix.packed[i]);
    return result;
  }

  /// L⁻¹ v
  EPILOOM_HD Vector<N> whiten(const Vector<N>& vector) const {
    Vector<N> result{};
    EPILOOM_FOR(row, N) {
      EPILOOM_FOR(column, row + 1) result[row] += lower(row, column) * vector[column];
    }
    return result;
  }
  /// L⁻ᵀ v, which after `whiten` solves the system.
  EPILOOM_HD Vector<N> finish_solve(const Vector<N>& whitened) const {
    Vector<N> result{};
    EPILOOM_FOR(row, N) {
      EPILOOM_FOR(column, row + 1) result[column] += lower(row, column) * whitened[row];
    }
    return result;
  }
};

/// For each row below N, the sum of `term(i, row)` over i in [begin, end). All threads get all
/// sums.
template <int N, class Term>
EPILOOM_HD Vector<N> sum_rows([[maybe_unused]] int thread, int begin, int end, const Term& term) {
  Vector<N> sums{};
#ifdef __CUDA_ARCH__
  constexpr int kAtOnce = Team::kSize / N;
  float part = 0;
#pragma unroll 4
  for (int i = thread < kAtOnce * N ? begin + thread / N : end; i < end; i += kAtOnce)
    part += term(i, thread % N);
  float total = part;
  EPILOOM_FOR(i, kAtOnce - 1) total += __shfl_down_sync(~0U, part, (i + 1) * N);
  EPILOOM_FOR(row, N) sums[row] = __shfl_sync(~0U, total, row);
#else
  for (int i = begin; i < end; ++i) {
    for (int row = 0; row < N; ++row) sums[row] += term(i, row);
  }
#endif
  return sums;
}

}  // namespace epiloom
