#pragma once

#include <optional>

#include "epiloom/camera.hpp"

namespace epiloom::views {

/// The pinhole camera of the same focal length whose image leaves no pixel blank, as COLMAP sizes
/// it, then shrunk so that neither side exceeds `max_image_size`. Throws `InputError`.
Camera pinhole_camera(const Camera& camera, std::optional<int> max_image_size);

}  // namespace epiloom::views
