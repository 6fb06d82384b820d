#pragma once

#include "epiloom/alignment.hpp"

namespace epiloom {

/// A status in a user's words.
constexpr std::string_view cause_of(FitStatus status) {
  constexpr std::array kCauses{"it converged", "the pose was still moving after the last iteration",
                               "the geometry does not fix the pose, as with a plane or a corridor",
                               "there is too little overlap", "the surfaces that met do not agree"};
  return kCauses.at(static_cast<std::size_t>(status));
}

}  // namespace epiloom
