#include "gpu/webgpu/launch/shader_call.h"

#include "base/arithmetic.h"

namespace tensorrt::webgpu {
namespace {

constexpr int64_t kMaxGroupsInARow = 65535;

}  // namespace

void Command::Enqueue(Device& device) const {
  for (const auto& [from, to] : moved) CopyOnDevice(device, from, to.region);
  device.Gpu().Dispatch(pipeline->handle.get(), bind_group.get(), groups);
}

ShaderCall::ShaderCall(Device& device, const gpu::Function& function, std::atomic<int>& built,
                       Groups groups, std::vector<uint32_t> values, std::optional<int> node)
    : device_(device),
      function_(function),
      built_(built),
      groups_(groups),
      values_(std::move(values)),
      node_(node) {}

const Pipeline& ShaderCall::PipelineFor(std::span<const BoundOperand> operands) {
  ShaderRequest request{function_.program, function_.name, groups_.size, node_.has_value()};
  const int64_t page = device_.Info().max_binding_bytes;
  for (const auto& [region, is_scratch] : operands) {
    const auto lead = static_cast<int64_t>(region.offset % page);
    const int64_t pages =
        region.bytes == 0 ? 0 : CeilDiv(lead + static_cast<int64_t>(region.bytes), page);
    request.operands.push_back({pages, pages > 1 ? lead : 0, is_scratch});
  }
  return device_.PipelineFor(request, built_);
}

void ShaderCall::Prepare(std::span<const BoundOperand> operands) { PipelineFor(operands); }

Command ShaderCall::Bind(std::span<const BoundOperand> given, const Region& faults) {
  // A longer row of work-groups goes on in further layers.
  const int64_t layers = CeilDiv(groups_.count[0], kMaxGroupsInARow);
  const auto row = static_cast<uint32_t>(CeilDiv(groups_.count[0], layers));
  Command command{&PipelineFor(given),
                  nullptr,
                  {row, static_cast<uint32_t>(groups_.count[1]), static_cast<uint32_t>(layers)}};

  std::vector<BoundOperand> operands(given.begin(), given.end());
  const std::string uses = command.pipeline->shader.uses;
  for (size_t i = 0; i < given.size(); ++i) {
    const Region& region = given[i].region;
    command.operands.push_back(region);
    bool is_also_written = false;
    for (size_t other = 0; other < given.size(); ++other) {
      is_also_written |= uses[other] == 'w' && region.SharesBufferWith(given[other].region);
    }
    if (uses[i] != 'r' || !is_also_written) continue;
    operands[i].region =
        command.moved.emplace_back(region, Temporary(device_, region.bytes)).second.region;
  }
  if (!command.moved.empty()) command.pipeline = &PipelineFor(operands);

  const UniformLayout& layout = command.pipeline->shader.uniforms;
  if (!uniforms_) {
    std::vector<uint32_t> words = {static_cast<uint32_t>(groups_.count[0]), row,
                                   static_cast<uint32_t>(node_.value_or(0))};
    words.insert(words.end(), values_.begin(), values_.end());
    uniforms_ = device_.Gpu().CreateUniforms(layout.Arrange(words));
  }
  std::vector<Range> ranges = {{uniforms_.get(), 0, layout.Bytes()}};
  const auto add = [&](const Region& region) {
    for (const Range& page : region.Covering(kCellBytes).Pages()) ranges.push_back(page);
  };
  if (node_) add(faults);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (uses[i] != '-') add(operands[i].region);
  }
  command.bind_group = device_.Gpu().CreateBindGroup(command.pipeline->handle.get(), ranges);
  return command;
}

}  // namespace tensorrt::webgpu
