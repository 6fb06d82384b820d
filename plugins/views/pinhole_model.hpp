#pragma once

#include "epiloom/model.hpp"
#include "faces.hpp"

namespace epiloom::views {

/// Where a pinhole view comes from.
struct Origin {
  int photo;  ///< The view of the original model.
  Face face;
  /// Its sources are all the faces of the photos that were listed, whether or not they overlap it.
  bool sources_were_split = false;
};

struct PinholeModel {
  Model model;
  std::vector<Origin> origins;  ///< For each view.
};

/// A view for each face of each photo, with the keypoints, tracks, rigs and frames to match.
PinholeModel pinhole_model(const Device& device, const Model& original, const Framing& framing);

}  // namespace epiloom::views
