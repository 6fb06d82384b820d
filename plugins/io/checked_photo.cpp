#include "checked_photo.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

void refuse_unusable(const std::vector<std::string>& problems, std::size_t total,
                     std::string_view things) {
  constexpr std::size_t kMostListed = 20;
  if (problems.empty()) return;
  if (total == 1) throw InputError(problems.front());
  const std::span listed(problems.data(), std::min(problems.size(), kMostListed));
  throw InputError(fmt::format("{} of {} {} cannot be used:\n  {}{}", problems.size(), total,
                               things, fmt::join(listed, "\n  "),
                               problems.size() > kMostListed ? "\n  ..." : ""));
}

}  // namespace epiloom::io
