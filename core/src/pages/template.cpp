#include "template.hpp"

asm(".pushsection .rodata\n"
    "epiloom_page_template:\n"
    ".incbin \"" EPILOOM_PAGE_TEMPLATE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char epiloom_page_template[];  // NOLINT

namespace epiloom::pages {

std::string_view page_template() { return epiloom_page_template; }

}  // namespace epiloom::pages
