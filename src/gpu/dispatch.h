#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "gpu/context.h"
#include "gpu/layouts/image_view.h"

// A launch as data. Nothing here calls a driver but to look functions up.

namespace tensorrt::gpu {

/// Kernels index with 32 bits. Says which tensor is too large for that, or gives an empty string.
std::string WhyTooLarge(const Call& call);
/// Likewise if its kernels would bind more buffers than the device allows.
std::string WhyTooManyBuffers(const Context& context, const Call& call);

/// Work-items in all, and in one work-group.
struct Grid {
  uint32_t rank = 1;
  std::array<size_t, 3> global{1, 1, 1};
  std::array<size_t, 3> local{1, 1, 1};
};

struct Argument {
  enum Kind : uint8_t {
    kInput,
    kOutput,
    kScratch,
    kUniform,
    kFaults,    ///< The queue's buffer for what a kernel cannot throw.
    kNode,      ///< An int by which that buffer names this node.
    kArrivals,  ///< The queue's `kArrivalCounts` ints, which are zero between launches.
  };

  /// Of an input, an output or the scratch. Past the last operand it is null.
  Buffer In(const Arguments& arguments) const {
    if (kind == kScratch) return {arguments.scratch.data, arguments.scratch.offset + index};
    const auto operands = kind == kInput ? arguments.inputs : arguments.outputs;
    return index < operands.size() ? operands[index] : Buffer{};
  }

  Kind kind;
  bool is_texture = false;  ///< Other operands are a buffer and a byte offset.
  size_t index = 0;         ///< Of an operand; or the first byte, in the scratch or the uniforms.
  size_t bytes = 0;         ///< Of a uniform.
};

inline constexpr int64_t kArrivalCounts = 1024;
inline constexpr int64_t kScratchAlignment = 256;

/// One function with its arguments, in its own order, and its grid.
///
///   list.Add(program, "scale").Input(0).Output(0).Int(count).Float(factor).Cover(count);
class Dispatch {
 public:
  /// `call` must last while arguments are being added.
  Dispatch(const Context& context, const Call& call, const Function& entry)
      : function(entry), context_(context), call_(call) {}

  const Function& function;
  std::vector<Argument> arguments;
  std::string uniforms;
  Grid grid{.global = {0, 1, 1}};  ///< Without work-items, nothing is launched.

  /// It only copies this tied input, so it is left out of a run in which that is the output.
  std::optional<size_t> copied_input;

  /// An absent operand is null. A half output is followed by `kFaults` and `kNode`.
  Dispatch& Input(size_t index) { return Add({Argument::kInput, false, index}); }
  Dispatch& Output(size_t index) { return Result(index).Watch(index); }

  /// An output that an earlier dispatch wrote, as an input.
  Dispatch& Result(size_t index) { return Add({Argument::kOutput, false, index}); }

  Dispatch& Scratch(int64_t byte_offset = 0) {
    return Add({Argument::kScratch, false, static_cast<size_t>(byte_offset)});
  }

  /// A buffer or a texture, and then its view.
  Dispatch& InputImage(size_t index) { return InputImage(index, ViewOf(call_.inputs[index])); }
  Dispatch& OutputImage(size_t index) { return OutputImage(index, ViewOf(call_.outputs[index])); }
  Dispatch& InputImage(size_t index, const ImageView& view);
  Dispatch& OutputImage(size_t index, const ImageView& view);

  /// A bare texture, such as packed weights.
  Dispatch& InputTexture(size_t index) { return Add({Argument::kInput, true, index}); }
  Dispatch& OutputTexture(size_t index) {
    return Add({Argument::kOutput, true, index}).Watch(index);
  }

  Dispatch& Node() { return Add({Argument::kNode}); }
  Dispatch& Faults() { return Add({Argument::kFaults}); }
  Dispatch& Arrivals() { return Add({Argument::kArrivals}); }

  /// An int, and a vector of 2, 4, 8 or 16. These throw for a value that does not fit.
  Dispatch& Int(int64_t value) { return Ints({value}); }
  Dispatch& Ints(std::span<const int64_t> values);
  Dispatch& Ints(std::initializer_list<int64_t> values) {
    return Ints(std::span(values.begin(), values.size()));
  }
  Dispatch& Float(float value) { return Bytes(&value, sizeof value); }
  Dispatch& Bytes(const void* data, size_t size);

  int64_t GroupLimit() const { return function.group_limit; }

  /// The vendor's group size, within the limit: a power of two, at most 256.
  int64_t GroupSize() const;

  /// At least `items` work-items in one dimension, in groups of `GroupSize`.
  void Cover(int64_t items) { Cover({items}, {GroupSize()}); }

  /// At least `items` in each of up to three dimensions. Throws if the group is too large.
  void Cover(std::initializer_list<int64_t> items, std::initializer_list<int64_t> group);

 private:
  Dispatch& Add(const Argument& argument);
  Dispatch& Watch(size_t output);

  const Context& context_;
  const Call& call_;
};

/// The dispatches of one node, which run in order.
class DispatchList {
 public:
  /// `call` must last until `Bind`. Throws if a tensor is too large.
  DispatchList(const Context& context, const Call& static_call);

  const Call& call;
  std::deque<Dispatch> dispatches;
  std::string name;  ///< By default that of the first function.
  int64_t scratch_bytes = 0;
  int64_t packed_weight_bytes =
      0;  ///< Of a product whose weights are not as `call` describes them.

  Dispatch& Add(const Program& program, std::string_view function);

  /// Returns the offset of `bytes` more scratch, or for no bytes one that lies past all of it.
  int64_t ReserveScratch(int64_t bytes);

  const Context& GetContext() const { return context_; }

  std::unique_ptr<Launch> Bind(Queue& queue) && {
    return context_.GetDriver().Bind(std::move(*this), queue);
  }

 private:
  const Context& context_;
};

}  // namespace tensorrt::gpu
