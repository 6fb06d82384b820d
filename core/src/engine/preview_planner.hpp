#pragma once

#include "epiloom/job.hpp"

namespace epiloom {

using Bytes = std::vector<std::uint8_t>;

/// Takes items that only look at a stage's results. They go before all others, so they keep no
/// result waiting; their bytes are kept for later runs; and a job's status leaves them out.
class PreviewPlanner {
 public:
  static PreviewPlanner& beside(const std::string& stage, Job& job);
  virtual ~PreviewPlanner() = default;

  /// `preview` gets what `make` returns, now or in an earlier run. Unless it `demands` its needs,
  /// it stays empty if they are neither computed anyway nor on disk.
  virtual void add_preview(Work work, bool demands, std::function<Bytes(Task&)> make,
                           std::shared_ptr<Bytes> preview) = 0;

 private:
  virtual void leave_unlisted() = 0;
};

}  // namespace epiloom
