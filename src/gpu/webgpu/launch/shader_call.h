#pragma once

#include "gpu/driver.h"
#include "gpu/webgpu/memory/copy.h"

namespace tensorrt::webgpu {

struct BoundOperand {
  Region region{};
  bool is_scratch = false;
};

/// One dispatch with all its memory, which can be enqueued any number of times.
struct Command {
  void Enqueue(Device& device) const;

  const Pipeline* pipeline;
  Object bind_group;
  std::array<uint32_t, 3> groups;
  std::vector<Region> operands{};
  /// WebGPU binds a buffer either to read or to write, so these inputs are copied aside first.
  std::vector<std::pair<Region, Temporary>> moved{};
};

/// A function with its grid and its values, which still lacks its memory.
class ShaderCall {
 public:
  struct Groups {
    int64_t size;
    std::array<int64_t, 2> count;
  };

  /// `function` and `built`, which counts new pipelines, must outlive it. `node` is how a report of
  /// overflow names the kernel; without it the kernel reports no faults.
  ShaderCall(Device& device, const gpu::Function& function, std::atomic<int>& built, Groups groups,
             std::vector<uint32_t> values, std::optional<int> node = {});

  /// Builds the pipeline for operands of these sizes, at the start of their allocations.
  void Prepare(std::span<const BoundOperand> operands);
  Command Bind(std::span<const BoundOperand> operands, const Region& faults);

 private:
  const Pipeline& PipelineFor(std::span<const BoundOperand> operands);

  Device& device_;
  const gpu::Function& function_;
  std::atomic<int>& built_;
  Groups groups_;
  std::vector<uint32_t> values_;
  std::optional<int> node_;
  Object uniforms_;
};

}  // namespace tensorrt::webgpu
