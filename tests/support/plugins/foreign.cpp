// Stands for a plugin of another epiloom: ENTRY_POINT is this version's name for it, or an old one.

#include <cstdlib>

struct ForeignEntry {
  const char* fingerprint;
  void (*register_stages)();
};

extern "C" const ForeignEntry* ENTRY_POINT() {
  static constexpr ForeignEntry kEntry{"epiloom 0.0.1", std::abort};
  return &kEntry;
}
