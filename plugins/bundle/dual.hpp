#pragma once

#include "epiloom/geometry.hpp"

namespace epiloom::bundle {

/// A number with its derivative by one variable.
struct Dual {
  float value = 0;
  float slope = 0;

  Dual() = default;
  EPILOOM_HD explicit Dual(double value, float slope = 0) : value(float(value)), slope(slope) {}

  EPILOOM_HD static Dual of(float value, float slope) {
    Dual dual;
    dual.value = value;
    dual.slope = slope;
    return dual;
  }

  EPILOOM_HD friend Dual operator-(Dual a) { return of(-a.value, -a.slope); }
  EPILOOM_HD friend Dual operator+(Dual a, Dual b) {
    return of(a.value + b.value, a.slope + b.slope);
  }
  EPILOOM_HD friend Dual operator-(Dual a, Dual b) {
    return of(a.value - b.value, a.slope - b.slope);
  }
  EPILOOM_HD friend Dual operator*(Dual a, Dual b) {
    return of(a.value * b.value, a.slope * b.value + a.value * b.slope);
  }
  EPILOOM_HD friend Dual operator/(Dual a, Dual b) {
    const float quotient = a.value / b.value;
    return of(quotient, (a.slope - quotient * b.slope) / b.value);
  }
  EPILOOM_HD Dual& operator+=(Dual other) { return *this = *this + other; }
  EPILOOM_HD friend bool operator<(Dual a, Dual b) { return a.value < b.value; }
  EPILOOM_HD friend bool operator>(Dual a, Dual b) { return a.value > b.value; }

  EPILOOM_HD friend Dual sqrt(Dual a) {
    const float root = sqrtf(a.value);
    return of(root, a.slope == 0 ? 0 : a.slope / (2 * root));
  }
  EPILOOM_HD friend Dual tan(Dual a) {
    const float tangent = tanf(a.value);
    return of(tangent, a.slope * (1 + square(tangent)));
  }
  EPILOOM_HD friend Dual atan2(Dual y, Dual x) {
    return of(atan2f(y.value, x.value),
              (y.slope * x.value - x.slope * y.value) / (square(x.value) + square(y.value)));
  }
  EPILOOM_HD friend Dual atan(Dual a) { return atan2(a, of(1, 0)); }
};

}  // namespace epiloom::bundle

template <>
struct Eigen::NumTraits<epiloom::bundle::Dual> : Eigen::NumTraits<float> {
  using Real = epiloom::bundle::Dual;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  enum { RequireInitialization = 1 };
};
