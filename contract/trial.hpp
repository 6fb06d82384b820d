#pragma once

#include "epiloom/stage.hpp"

// A trial runs a stage once on a built-in scene, and examines what it returns.

namespace epiloom::contract {

enum class Input : std::uint8_t {
  usual,  ///< What accuracy is measured on.
  other,  ///< Of another size, with the interface's optional parts.
  tiny,
  flawed  ///< Blank, or with entries that the interface says to ignore.
};

struct Findings {
  std::string bytes;  ///< Of the result.
  std::string shape_fault;
  std::string value_fault;
  double error = 0;  ///< Against the truth.

  /// These keep the first fault, and return `holds`.
  bool require_shape(bool holds, const char* fault) { return require(holds, fault, shape_fault); }
  bool require_value(bool holds, const char* fault) { return require(holds, fault, value_fault); }

  /// For a contiguous range of values without padding.
  template <class Values>
  void record(const Values& values) {
    const auto view = std::as_bytes(std::span(values.data(), values.size()));
    bytes.append(reinterpret_cast<const char*>(view.data()), view.size());
  }
  void record_pose(const Rigid3d& pose) {
    record(pose.rotation.coeffs());
    record(pose.translation);
    require_value(std::abs(pose.rotation.norm() - 1) < 1e-6 && pose.translation.allFinite(),
                  "a pose needs a unit quaternion and a finite translation");
  }

 private:
  static bool require(bool holds, const char* fault, std::string& first) {
    if (!holds && first.empty()) first = fault;
    return holds;
  }
};

/// `stage` implements `interface`.
using Trial = Findings(const Stage& stage, const Interface& interface, const Device& device,
                       Input input);

Trial try_stereo, try_registration, try_tracker, try_linear_system, try_bundle;
/// For any stage whose ports `dense_obstacle` accepts.
Trial try_dense;
std::string dense_obstacle(const Interface& interface);

}  // namespace epiloom::contract
