#pragma once

#include <algorithm>
#include <list>
#include <string>

#include "gpu/dispatch.h"

namespace tensorrt::gpu {

/// Runs a list's dispatches in turn, but for the empty ones. A driver makes each into a `Bound`,
/// from the dispatch, the list and `context`.
template <typename Bound>
class DispatchLaunch final : public Launch {
 public:
  explicit DispatchLaunch(DispatchList list, auto&... context)
      : name_(std::move(list.name)), scratch_bytes_(list.scratch_bytes) {
    for (Dispatch& dispatch : list.dispatches) {
      if (std::ranges::count(dispatch.grid.global, 0U) > 0) continue;
      dispatches_.emplace_back(std::move(dispatch), list, context...);
    }
  }

  std::string Name() const override { return name_; }
  int64_t ScratchBytes() const override { return scratch_bytes_; }

  void Run(const Arguments& arguments) override {
    for (Bound& dispatch : dispatches_) dispatch.Run(arguments);
  }

 private:
  std::string name_;
  int64_t scratch_bytes_;
  std::list<Bound> dispatches_;
};

}  // namespace tensorrt::gpu
