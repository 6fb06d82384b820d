#pragma once

#include "epiloom/work.hpp"

namespace epiloom {

/// Maps that a stage makes only for people to look at. A run's report and a benchmark's page show
/// the first few, and the others are never computed.
struct Pictures {
  static constexpr std::string_view kPortType = "pictures";

  struct Picture {
    std::string name;           ///< Of its view or pair, so that it stands beside that one's maps.
    Pending<Image<float>> map;  ///< One plane. NaN is left blank, and infinity shows as missing.
  };
  std::vector<Picture> pictures;
  std::string meaning;  ///< What the values are, with their unit: "error in pixels".
  float highest = 1;    ///< The end of the colour scale, which starts at 0.
};

}  // namespace epiloom
