#pragma once

#include <string_view>

namespace epiloom::pages {

/// The markup, style and scripts of `pages/`: all of a page but its data.
std::string_view page_template();

}  // namespace epiloom::pages
