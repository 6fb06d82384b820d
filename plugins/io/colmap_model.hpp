#pragma once

#include <array>
#include <string_view>

#include "epiloom/files.hpp"
#include "epiloom/model.hpp"

namespace epiloom::io {

enum class ModelFormat : std::uint8_t { binary, text };

inline constexpr std::array<std::string_view, 5> kModelParts{"cameras", "images", "points3D",
                                                             "rigs", "frames"};
inline constexpr std::array<std::string_view, 2> kSensorTypeNames{"CAMERA", "IMU"};

inline fs::path model_file(const fs::path& folder, std::string_view part, ModelFormat format) {
  return folder / (std::string(part) + (format == ModelFormat::text ? ".txt" : ".bin"));
}

/// The form of the model in `folder`; binary wins. None if one of its three main files is absent.
std::optional<ModelFormat> find_model(const fs::path& folder);

/// Throws `InputError`. Views come in the order of COLMAP's image indices.
Model read_model(const fs::path& folder);

/// The content of one of `kModelParts`. A model without rigs gets one for each camera.
std::string encode_model_part(const Model& model, std::string_view part, ModelFormat format);

}  // namespace epiloom::io
