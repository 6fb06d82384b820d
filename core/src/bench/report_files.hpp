#pragma once

#include "epiloom/files.hpp"
#include "epiloom/options.hpp"

// A report is three files whose paths differ in the extension: `.json`, `.csv` and `.html`.

namespace epiloom::benchmarking {

inline constexpr int kReportVersion = 2;

/// An earlier benchmark's files may be replaced; nothing else may. Throws `InputError`.
void refuse_foreign_files(const fs::path& json_path);
void write_report(const fs::path& json_path, const Json& report, const Json& previews);

}  // namespace epiloom::benchmarking
