#pragma once

#include <gtest/gtest.h>
#include <memory>
#include <vector>

#include "backend/backend.h"
#include "support/targets.h"

namespace tensorrt::test {

/// The target's backend; on the CPU, one for each instruction set that runs here, best first. They
/// are made once, so that tests share their programs.
const std::vector<std::shared_ptr<Backend>>& BackendsOf(const Target& target);

/// For kernels without constant weights.
class NoPacker final : public WeightPacker {
 public:
  void Pack(size_t, const Packing&, FunctionRef<void(void*)>) override { FAIL(); }
};

}  // namespace tensorrt::test
