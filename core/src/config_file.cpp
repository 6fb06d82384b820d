#include "config_file.hpp"

#include <fmt/format.h>

#include <set>

#include "epiloom/error.hpp"
#include "epiloom/registry.hpp"

namespace epiloom {
namespace {

constexpr int kMaxNesting = 32;

fs::path locate(const char* kind, const std::string& name, const fs::path& folder,
                const fs::path& built_in_folder) {
  std::error_code ignored;
  if (fs::is_regular_file(folder / name, ignored) || name.ends_with(".json")) return folder / name;
  std::set<std::string> built_in;
  const fs::path configs = install_prefix() / "share/epiloom" / built_in_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(configs)) {
    if (entry.path().extension() == ".json") built_in.insert(entry.path().stem());
  }
  if (built_in.contains(name)) return configs / (name + ".json");
  throw InputError(unknown_name(kind, name, {built_in.begin(), built_in.end()}));
}

}  // namespace

Json parse_strictly(const std::string& text) {
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxNesting) throw InputError(fmt::format("nested over {} deep", kMaxNesting));
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(parsed).second) {
      throw InputError(fmt::format("{} is given twice", parsed.dump()));
    }
    return true;
  };
  try {
    return Json::parse(text, check, true, true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find("] ") + 2)));
  }
}

fs::path locate_pipeline(const std::string& name, const fs::path& folder) {
  return locate("pipeline", name, folder, "configs");
}

fs::path locate_benchmark(const std::string& name) {
  return locate("benchmark", name, "", "configs/bench");
}

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& entry : object.items()) keys.push_back(entry.key());
  return keys;
}

void refuse_unknown_keys(const Json& object, const std::vector<std::string>& known) {
  for (const std::string& key : keys_of(object)) {
    if (std::ranges::count(known, key) == 0) throw InputError(unknown_name("key", key, known));
  }
}

Json parse_config(const std::string& text, const char* kind, std::vector<std::string> keys) {
  Json file = parse_strictly(text);
  if (!file.is_object()) throw InputError(fmt::format("a {} is a JSON object", kind));
  keys.insert(keys.begin(), {"version", "description"});
  refuse_unknown_keys(file, keys);
  if (const Json version = file.value("version", Json()); version != kConfigVersion) {
    throw InputError(fmt::format("\"version\" must be {}, not {}", kConfigVersion, version.dump()));
  }
  return file;
}

}  // namespace epiloom
