#pragma once

#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "epiloom/key.hpp"

namespace epiloom {

namespace fs = std::filesystem;

/// Reads a file from its start. Throws `InputError`, naming the file and the cause.
class InputFile {
 public:
  explicit InputFile(fs::path path);

  std::size_t size() const { return size_; }
  /// Fills `bytes` with what comes next.
  void read(std::span<std::byte> bytes);
  /// What comes next, up to `most` bytes.
  std::string read(std::size_t most = std::numeric_limits<std::size_t>::max());

 private:
  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t size_ = 0;
  std::size_t position_ = 0;
};

inline std::string read_file(const fs::path& path) { return InputFile(path).read(); }

/// The hash that `OutputFile::commit` returned for the same content.
Key hash_file(const fs::path& path);

/// A file that appears whole or not at all: it has a temporary name until `commit`.
class OutputFile {
 public:
  /// Creates missing folders.
  explicit OutputFile(fs::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Returns the hash of the content.
  Key commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void write_file(const fs::path& path, std::string_view content);

}  // namespace epiloom
