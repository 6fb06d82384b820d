#pragma once

#include "epiloom/job.hpp"

namespace epiloom {

/// Writes the stages' spans in Chrome's trace event format, with a track for each worker and times
/// from `start`. `last` is what the main thread did after them.
void write_trace(const fs::path& path, const JobStatus& status,
                 std::chrono::steady_clock::time_point start, const Span& last);

}  // namespace epiloom
