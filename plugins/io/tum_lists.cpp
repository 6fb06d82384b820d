#include "tum_lists.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "epiloom/error.hpp"
#include "field_reader.hpp"

namespace epiloom::io {

std::vector<TimedFile> read_tum_list(const fs::path& path) {
  std::vector<TimedFile> list;
  for (FieldReader reader(path); reader.next_record();) {
    const std::string timestamp(reader.word());
    const auto seconds = reader.to_number<double>(timestamp);
    if (!std::isfinite(seconds)) reader.fail("the timestamp is not finite");
    std::string name = reader.name();
    std::ranges::replace(name, '\\', '/');
    list.push_back({timestamp, seconds, path.parent_path() / name});
  }
  std::ranges::stable_sort(list, {}, &TimedFile::seconds);
  const auto twin = std::ranges::adjacent_find(list, {}, &TimedFile::timestamp);
  if (twin != list.end()) {
    throw InputError(
        fmt::format("{}: timestamp {} is listed twice", path.string(), twin->timestamp));
  }
  return list;
}

}  // namespace epiloom::io
