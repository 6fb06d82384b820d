#pragma once

#include "epiloom/work.hpp"

namespace epiloom::exec {

/// The folder that outside programs write into. A receipt in it marks it as ours, and once they
/// have succeeded, lists what they wrote.
class OwnedFolder {
 public:
  explicit OwnedFolder(fs::path path) : path_(std::move(path)) {}

  /// The `token` of the run that filled it, if that had this key and its files are as it left them.
  std::optional<std::string> token_if_intact(const Key& key, Planner& planner) const;
  /// Throws `InputError` if emptying it would remove a file that no program of ours wrote.
  void require_ours() const;
  /// Creates or empties it.
  void begin() const;
  void finish(const Key& key, const std::string& token) const;

 private:
  fs::path path_;
};

}  // namespace epiloom::exec
