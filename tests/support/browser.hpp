#pragma once

#include <optional>

#include "epiloom/files.hpp"
#include "epiloom/options.hpp"

namespace epiloom::test {

/// Opens the page in headless Chromium, and checks that it logs nothing and asks for no resource.
/// Returns its `text`, the `tags` of its elements, the `class` of each of its `canvases` and the
/// share of it that is `drawn`, and how many of its plots' `labels` `collide`.
/// None without Chromium, and then the running test is reported as skipped.
std::optional<Json> open_in_browser(const fs::path& page);

/// A page's previews of one kind, each with its `data` decoded to a string of bytes.
std::vector<Json> previews_in(const fs::path& page, const std::string& kind);

}  // namespace epiloom::test
