#pragma once

#include "matcher.hpp"

namespace epiloom::patchmatch {

/// One pass of `patchmatch` over one view.
class ViewSearch {
 public:
  /// `before` is null in the first pass.
  ViewSearch(Task& task, Reference reference, const Pass& pass,
             const std::vector<Pending<Pyramid>>& pyramids, const Round* before);

  /// `pass_index` varies the random numbers and the voters.
  Surface run(int pass_index);
  /// `SourceUse::selection` for these estimates.
  Image<std::uint8_t> rate_sources(const Image<Estimate>& estimates) const;

 private:
  void start();
  void iterate(int pass_index);
  void handle_blank_regions();
  void polish();
  /// Launches a kernel whose last members are the estimates that it reads and those that it writes.
  template <class Kernel, class... Members>
  void rewrite(const Members&... members);

  Task& task_;
  const Stream& stream_;
  Reference reference_;
  const Pass& pass_;
  const Round* before_;
  Pyramid pyramid_;
  SourcePhotos photos_;
  std::optional<SourceDepths> depths_;
  Problem problem_;
  Surface surface_;
  Image<Estimate> spare_;
};

}  // namespace epiloom::patchmatch
