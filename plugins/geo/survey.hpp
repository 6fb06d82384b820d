#pragma once

#include "epiloom/bundle_collection.hpp"
#include "epiloom/plugin.hpp"
#include "survey_files.hpp"

namespace epiloom::geo {

/// What is known of a model's place on a map. Positions are in the map's unit, with NaN for an
/// unknown height.
struct Survey {
  static constexpr std::string_view kPortType = "survey";

  struct Photo {
    int view = 0;
    Vec3d position;
    Vec2d accuracy_m;  ///< Horizontal and vertical.
  };
  struct Point {
    std::string label;
    Vec3d position;
    std::vector<Observation> sightings;  ///< Their `point` is unset.
    bool is_check = false;
  };

  std::string system;  ///< As PROJ takes it; empty if nothing is known.
  double metres_per_unit = 1;
  std::vector<Photo> photos;
  std::vector<Point> points;
  /// The files that they are from. Photos without one have their positions from their own tags.
  std::string photos_file;
  std::string points_file;
  Key key;
};

void register_read_survey(Registrar& registrar);
void register_survey_report(Registrar& registrar);

}  // namespace epiloom::geo
