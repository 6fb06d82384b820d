#include "epiloom/files.hpp"

#include <fmt/format.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <cerrno>
#include <system_error>

#include "epiloom/error.hpp"

namespace epiloom {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 19U;  // Hashed while it is in the cache.

std::string last_error() { return std::generic_category().message(errno); }

class ContentHash {
 public:
  ContentHash() { XXH3_128bits_reset(&state_); }
  void add(std::span<const std::byte> bytes) {
    XXH3_128bits_update(&state_, bytes.data(), bytes.size());
  }
  Key key() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return {hash.low64, hash.high64};
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(nullptr, std::fclose) {
  std::error_code error;
  size_ = fs::file_size(path_, error);  // Refuses folders, and pipes, which would block.
  if (error) throw InputError(fmt::format("{}: {}", path_.string(), error.message()));
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!file_) throw InputError(fmt::format("{}: {}", path_.string(), last_error()));
}

void InputFile::read(std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  if (std::fread(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    throw InputError(fmt::format("{}: {}", path_.string(),
                                 std::ferror(file_.get()) ? last_error() : "the file ends early"));
  }
  position_ += bytes.size();
}

std::string InputFile::read(std::size_t most) {
  std::string content(std::min(most, size_ - position_), '\0');
  read(std::as_writable_bytes(std::span(content)));
  return content;
}

Key hash_file(const fs::path& path) {
  InputFile file(path);
  ContentHash hash;
  for (std::string chunk; !(chunk = file.read(kChunkBytes)).empty();) {
    hash.add(std::as_bytes(std::span(chunk)));
  }
  return hash.key();
}

struct OutputFile::State {
  ContentHash hash;
  fs::path path;
  fs::path partial;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{nullptr, std::fclose};

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), cause));
  }
};

OutputFile::OutputFile(fs::path path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = std::move(path);
  // The same name in every run, so that a killed run's leftover is replaced.
  const fs::path folder = fs::absolute(state.path).parent_path();
  state.partial = folder / ("." + Key().add(state.path.filename().string()).hex() + ".partial");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) state.fail(error.message());
  fs::remove(state.partial, error);
  state.file.reset(std::fopen(state.partial.c_str(), "wbxe"));
  if (!state.file) state.fail(last_error());
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(state_->partial, ignored);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto chunk = bytes.first(std::min(bytes.size(), kChunkBytes));
    state_->hash.add(chunk);
    if (std::fwrite(chunk.data(), 1, chunk.size(), state_->file.get()) != chunk.size()) {
      state_->fail(last_error());
    }
    bytes = bytes.subspan(chunk.size());
  }
}

Key OutputFile::commit() {
  if (std::fclose(state_->file.release()) != 0 ||
      std::rename(state_->partial.c_str(), state_->path.c_str()) != 0) {
    state_->fail(last_error());
  }
  return state_->hash.key();
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace epiloom
