#pragma once

#include <memory>

#include "survey_files.hpp"

struct PJconsts;

namespace epiloom::geo {

/// A coordinate system, with east or longitude first. Failures are `InputError`s.
class CoordinateSystem {
 public:
  /// `EPSG:n`, a PROJ string, or `WGS84 UTM 16N`.
  explicit CoordinateSystem(const std::string& typed);
  static CoordinateSystem utm_around(const Vec3d& degrees);

  /// As PROJ takes it.
  const std::string& definition() const { return definition_; }
  bool is_geographic() const { return is_geographic_; }
  /// Of the heights, and of a map's other axes.
  double metres_per_unit() const { return metres_per_unit_; }

  /// Converts the rows from this system. Heights change only their unit.
  void convert(std::vector<SurveyRow>& rows, const CoordinateSystem& to) const;

 private:
  std::string definition_;
  std::shared_ptr<PJconsts> horizontal_;
  bool is_geographic_ = false;
  double metres_per_unit_ = 1;
};

}  // namespace epiloom::geo
