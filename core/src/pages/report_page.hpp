#pragma once

#include "epiloom/job.hpp"
#include "epiloom/options.hpp"

namespace epiloom {

/// `record` is the content of `run.json`.
void write_report_page(const fs::path& path, const Json& record, const JobStatus& status,
                       const Json& previews);

}  // namespace epiloom
