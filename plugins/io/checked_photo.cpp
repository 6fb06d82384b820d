#include "checked_photo.hpp"

#include <fmt/format.h>

#include <sstream>

#include "epiloom/error.hpp"

namespace epiloom::io {

CheckedPhoto inspect_photo(Planner& planner, const fs::path& path) {
  CheckedPhoto photo{path};
  try {
    const Inspection inspection = planner.inspect(path, [&](std::string_view content) {
      const auto [shape, turned, grey] =
          check_photo(Stream(planner.device(), Backend::cpu), content);
      return fmt::format("{} {} {:d} {:d}", shape.width, shape.height, turned, grey);
    });
    photo.content = inspection.content;
    auto& [shape, turned, grey] = photo.info;
    std::istringstream(inspection.summary) >> shape.width >> shape.height >> turned >> grey;
  } catch (const InputError& error) {
    photo.problem = error.what();
  }
  return photo;
}

}  // namespace epiloom::io
