#include "owned_folder.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "epiloom/error.hpp"

namespace epiloom::exec {
namespace {

using nlohmann::json;

constexpr const char* kReceipt = ".epiloom-exec";

/// Not an object if there is none.
json read_receipt(const fs::path& folder) {
  if (std::error_code ignored; !fs::exists(folder / kReceipt, ignored)) return {};
  return json::parse(read_file(folder / kReceipt), nullptr, false);
}

/// Each under the hash of its name, which need not be UTF-8.
std::map<std::string, fs::path> files_in(const fs::path& folder) {
  std::map<std::string, fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path name = entry.path().lexically_relative(folder);
    if (entry.is_regular_file() && name != kReceipt) files[Key().add(name.string()).hex()] = entry;
  }
  return files;
}

/// What `Planner::inspect` gives for it.
Key content_of(const fs::path& file) { return Key().add(hash_file(file).hex()); }

}  // namespace

std::optional<std::string> OwnedFolder::token_if_intact(const Key& key, Planner& planner) const {
  json receipt = read_receipt(path_);
  if (!receipt.is_object() || receipt["key"] != key.hex() || !receipt["token"].is_string()) {
    return std::nullopt;
  }
  json found = json::object();
  for (const auto& [name, file] : files_in(path_)) {
    if (receipt["files"].contains(name)) found[name] = planner.inspect(file).hex();
  }
  if (found != receipt["files"]) return std::nullopt;
  return receipt["token"];
}

void OwnedFolder::require_ours() const {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot empty {} for the programs: {}; move it or choose another",
                                 path_.string(), cause));
  };
  if (!fs::exists(path_)) return;
  if (!fs::is_directory(path_)) refuse("it is a file");
  const json receipt = read_receipt(path_);
  if (!receipt.is_object() && !fs::is_empty(path_)) refuse("no exec stage made it");
  if (!receipt.contains("files")) return;
  for (const auto& [name, file] : files_in(path_)) {
    if (!receipt["files"].contains(name)) refuse("they did not write " + file.string());
  }
}

void OwnedFolder::begin() const {
  require_ours();
  write_file(path_ / kReceipt, "{}");
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    if (entry.path().filename() != kReceipt) fs::remove_all(entry);
  }
}

void OwnedFolder::finish(const Key& key, const std::string& token) const {
  json files = json::object();
  for (const auto& [name, file] : files_in(path_)) files[name] = content_of(file).hex();
  write_file(path_ / kReceipt, json{{"key", key.hex()}, {"token", token}, {"files", files}}.dump());
}

}  // namespace epiloom::exec
