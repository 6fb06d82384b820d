#include "epiloom/files.hpp"

#include <sys/resource.h>

#include <csignal>

#include "support/checks.hpp"
#include "support/folder.hpp"

namespace epiloom::test {
namespace {

/// While it lives, no file grows past `bytes`, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit before_{};
  sighandler_t handler_ = std::signal(SIGXFSZ, SIG_IGN);
};

TEST_CASE("a file appears whole or not at all", "[files]") {
  const TempFolder folder;
  write_file(folder / "a/b", "old");
  {
    OutputFile abandoned(folder / "a/b");
    abandoned.write(std::string(1U << 20U, 'x'));
    CHECK(read_file(folder / "a/b") == "old");
  }
  CHECK(files_in(folder.path()) == Names{"a/b"});
  write_file(folder / "a/b", "new");
  CHECK(read_file(folder / "a/b") == "new");
}

TEST_CASE("a full disk is an error that leaves the old file", "[files]") {
  const TempFolder folder;
  write_file(folder / "map", "old");
  for (const std::size_t bytes : {200, 1'000'000}) {  // Fails on closing, and on writing.
    const std::string failure = [&] {
      const FileSizeLimit limit(100);
      return FAILURE(write_file(folder / "map", std::string(bytes, 'x')));
    }();
    CHECK_THAT(failure, Has("cannot write " + (folder / "map").string()));
    CHECK(files_in(folder.path()) == Names{"map"});
    CHECK(read_file(folder / "map") == "old");
  }
}

TEST_CASE("a file's hash depends on its content and not on how it was written", "[files]") {
  const TempFolder folder;
  std::string content(1'200'000, 'x');  // Over two chunks.
  OutputFile pieces(folder / "pieces");
  pieces.write(content.substr(0, 7));
  pieces.write(content.substr(7));
  const std::string hash = pieces.commit().hex();
  CHECK(hash_file(folder / "pieces").hex() == hash);
  content.back() = 'y';
  write_file(folder / "other", content);
  CHECK(hash_file(folder / "other").hex() != hash);
}

TEST_CASE("a file that cannot be read is named with the cause", "[files]") {
  const TempFolder folder;
  CHECK_THAT(REFUSAL(read_file(folder / "absent")), Has("absent: No such file"));
  CHECK_THAT(REFUSAL(read_file(folder.path())), Has("Is a directory"));
  write_file(folder / "short", "abc");
  std::array<std::byte, 4> bytes{};
  CHECK_THAT(REFUSAL(InputFile(folder / "short").read(bytes)), Has("short: the file ends early"));
}

TEST_CASE("a key tells the order and the boundaries of what was added", "[files]") {
  CHECK(Key().add("a").add("b").hex() == Key().add("a").add("b").hex());
  CHECK(Key().add("a").add("b").hex() != Key().add("b").add("a").hex());
  CHECK(Key().add("ab").add("c").hex() != Key().add("a").add("bc").hex());
  CHECK(Key().add("").hex() != Key().hex());
}

}  // namespace
}  // namespace epiloom::test
