// epiloom_fuzz CORPUS [LIBFUZZER_FLAG...] fuzzes the parser that the folder CORPUS is named after.
// Without arguments it lists the parsers.

#include <fmt/format.h>

#include "epiloom/error.hpp"
#include "parsers.hpp"

namespace {

epiloom::fuzz::Parser chosen;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace epiloom;
  if (*argc < 2) {
    for (const auto& entry : fuzz::parsers()) fmt::print("{}\n", entry.first);
    std::exit(0);
  }
  const fs::path corpus = (*argv)[1];
  chosen = fuzz::parsers().at(corpus.filename())();
  for (const std::string& seed : chosen.seeds) write_file(corpus / Key().add(seed).hex(), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen.parse({reinterpret_cast<const char*>(data), size});
  } catch (const epiloom::InputError&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
