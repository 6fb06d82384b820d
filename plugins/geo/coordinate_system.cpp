#include "coordinate_system.hpp"

#include <fmt/format.h>
#include <proj.h>

#include <cstdio>

#include "epiloom/error.hpp"

namespace epiloom::geo {
namespace {

/// PROJ's objects are for one thread. This context never downloads a grid.
PJ_CONTEXT* context() {
  thread_local PJ_CONTEXT* const kContext = [] {
    PJ_CONTEXT* created = proj_context_create();
    proj_context_set_enable_network(created, 0);
    proj_log_level(created, PJ_LOG_NONE);
    return created;
  }();
  return kContext;
}

std::shared_ptr<PJ> own(PJ* object) { return {object, proj_destroy}; }

std::string utm_code(int zone, bool is_north) {
  return fmt::format("EPSG:{}", (is_north ? 32600 : 32700) + zone);
}

std::string definition_of(const std::string& typed) {
  if (typed.starts_with('+')) {
    return typed.find("type=crs") == std::string::npos ? typed + " +type=crs" : typed;
  }
  std::string upper = typed;
  for (char& letter : upper) letter = char(std::toupper(static_cast<unsigned char>(letter)));
  int zone = 0;
  char half = 0;
  if (std::sscanf(upper.c_str(), "WGS84 UTM %2d %c", &zone, &half) == 2 && zone >= 1 &&
      zone <= 60 && (half == 'N' || half == 'S')) {
    return utm_code(zone, half == 'N');
  }
  return upper.starts_with("EPSG:") ? upper : "";  // PROJ would take other text for a name's part.
}

}  // namespace

CoordinateSystem::CoordinateSystem(const std::string& typed) : definition_(definition_of(typed)) {
  horizontal_ = own(proj_create(context(), definition_.c_str()));
  auto plain = horizontal_;
  if (proj_get_type(plain.get()) == PJ_TYPE_COMPOUND_CRS) {
    plain = horizontal_ = own(proj_crs_get_sub_crs(context(), plain.get(), 0));
  }
  if (proj_get_type(plain.get()) == PJ_TYPE_BOUND_CRS) {
    plain = own(proj_get_source_crs(context(), plain.get()));
  }
  const PJ_TYPE type = proj_get_type(plain.get());
  is_geographic_ = type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS;
  if (is_geographic_) return;
  if (type != PJ_TYPE_PROJECTED_CRS) {
    throw InputError(
        fmt::format("\"{:.80}\" is no map or geographic coordinate system; give EPSG:n, +proj=... "
                    "or WGS84 UTM 16N",
                    typed));
  }
  const auto axes = own(proj_crs_get_coordinate_system(context(), plain.get()));
  proj_cs_get_axis_info(context(), axes.get(), 0, nullptr, nullptr, nullptr, &metres_per_unit_,
                        nullptr, nullptr, nullptr);
}

CoordinateSystem CoordinateSystem::utm_around(const Vec3d& degrees) {
  const int zone = clamp(static_cast<int>((degrees.x() + 180) / 6) + 1, 1, 60);
  return CoordinateSystem(utm_code(zone, degrees.y() >= 0));
}

void CoordinateSystem::convert(std::vector<SurveyRow>& rows, const CoordinateSystem& to) const {
  if (definition_ == to.definition_) return;
  auto operation = own(proj_create_crs_to_crs_from_pj(context(), horizontal_.get(),
                                                      to.horizontal_.get(), nullptr, nullptr));
  if (operation) operation = own(proj_normalize_for_visualization(context(), operation.get()));
  if (!operation) throw InputError("PROJ cannot convert it to " + to.definition_);
  for (SurveyRow& row : rows) {
    Vec3d& position = row.position;
    const PJ_XY moved =
        proj_trans(operation.get(), PJ_FWD, proj_coord(position.x(), position.y(), 0, HUGE_VAL)).xy;
    if (!std::isfinite(moved.x + moved.y)) {
      throw InputError(fmt::format("{} {} has no place in {}; are x and y swapped?", position.x(),
                                   position.y(), to.definition_));
    }
    position = {moved.x, moved.y, position.z() * metres_per_unit_ / to.metres_per_unit_};
  }
}

}  // namespace epiloom::geo
