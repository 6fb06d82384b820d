#include "stereo_folder.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "epiloom/error.hpp"

namespace epiloom::io {
namespace {

bool same_but_for_case(const std::string& a, const std::string& b) {
  return strcasecmp(a.c_str(), b.c_str()) == 0;
}

bool is_image_name(const fs::path& path) {
  return std::ranges::any_of(
      std::array{".png", ".jpg", ".jpeg", ".tif", ".tiff"},
      [&](const char* extension) { return same_but_for_case(path.extension(), extension); });
}

/// Sorted, and without hidden files.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) throw InputError(fmt::format("{}: {}", folder.string(), error.message()));
  std::erase_if(entries, [](const fs::path& path) { return path.filename().string()[0] == '.'; });
  std::ranges::sort(entries);
  return entries;
}

[[noreturn]] void refuse_rivals(const fs::path& one, const fs::path& other) {
  throw InputError(fmt::format("{} and {} stand for the same images; move one of them away",
                               one.string(), other.string()));
}

fs::path find_side(const fs::path& folder, const std::string& side) {
  fs::path found;
  std::string hint;
  for (const fs::path& path : entries_of(folder)) {
    const bool is_folder = fs::is_directory(path);
    if (!same_but_for_case(is_folder ? path.filename() : path.stem(), side)) continue;
    if (!is_folder && !is_image_name(path)) {
      hint = fmt::format("; {} is not named as one of these formats", path.filename().string());
    } else if (found.empty()) {
      found = path;
    } else {
      refuse_rivals(found, path);
    }
  }
  if (!found.empty()) return found;
  throw InputError(fmt::format(
      "{0}: there is no folder {1}/ and no JPEG, PNG or TIFF image {1}.*{2}", folder.string(), side,
      hint.empty() ? "; the options left and right give other names" : hint));
}

/// `left_0001` and `0001-left` become `0001`.
std::string without_word(std::string name, const std::string& word) {
  const char* found = word.empty() ? nullptr : strcasestr(name.c_str(), word.c_str());
  if (found == nullptr) return name;
  const std::string rest = std::string(name).erase(found - name.c_str(), word.size());
  const std::size_t first = rest.find_first_not_of("_-. ");
  if (first == std::string::npos) return name;
  return rest.substr(first, rest.find_last_not_of("_-. ") + 1 - first);
}

std::map<std::string, fs::path> images_by_name(const fs::path& folder, const std::string& word) {
  std::map<std::string, fs::path> images;
  for (const fs::path& path : entries_of(folder)) {
    if (!is_image_name(path) || fs::is_directory(path)) continue;
    const auto [place, is_new] = images.emplace(without_word(path.stem(), word), path);
    if (!is_new) refuse_rivals(place->second, path);
  }
  if (images.empty()) throw InputError(folder.string() + ": it has no JPEG, PNG or TIFF image");
  return images;
}

StereoFolder pair_up(const std::map<std::string, fs::path>& lefts,
                     std::map<std::string, fs::path> rights) {
  StereoFolder found;
  for (const auto& [name, left] : lefts) {
    const auto right = rights.extract(name);
    right ? found.pairs.push_back({name, left, right.mapped()}) : found.unmatched.push_back(left);
  }
  for (const auto& right : rights) found.unmatched.push_back(right.second);
  return found;
}

}  // namespace

StereoFolder find_pairs(const fs::path& folder, const std::string& left, const std::string& right) {
  const fs::path lefts = find_side(folder, left);
  const fs::path rights = find_side(folder, right);
  if (fs::is_directory(lefts) != fs::is_directory(rights)) {
    throw InputError(fmt::format("{} and {} must be two images or two folders", lefts.string(),
                                 rights.string()));
  }
  if (!fs::is_directory(lefts)) return {{{"", lefts, rights}}};

  StereoFolder found = pair_up(images_by_name(lefts, ""), images_by_name(rights, ""));
  if (found.pairs.empty()) {
    found = pair_up(images_by_name(lefts, left), images_by_name(rights, right));
  }
  if (!found.pairs.empty()) return found;
  throw InputError(fmt::format("the images of a pair need the same name, and none has: {}, {}",
                               found.unmatched.front().string(), found.unmatched.back().string()));
}

}  // namespace epiloom::io
