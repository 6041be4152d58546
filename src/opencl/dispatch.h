#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "graph/backend.h"
#include "opencl/command_queue.h"
#include "opencl/image_view.h"

namespace tensorrt::opencl {

/// Kernels index with 32 bits. Says which tensor is too large for that, or gives an empty string.
std::string WhyTooLarge(const Call& call);

/// One kernel with its arguments and grid. Arguments are given in the kernel's order; all but the
/// operands are set once, here.
///
///   launch->Add(source, "scale").Input(0).Output(0).Int(count).Float(factor).Cover(count);
class Dispatch {
 public:
  /// `call` must last while arguments are being added.
  Dispatch(CommandQueue& queue, const Call& call, const ProgramSource& source, const char* kernel);
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;
  ~Dispatch();

  /// For BUFFER, INPUT and OUTPUT of tensor.cl. An absent operand is a null pointer.
  Dispatch& Input(size_t index) { return Bind(Source::kInput, index, true); }
  Dispatch& Output(size_t index) { return Result(index).Watch(index); }
  /// For an INPUT that an earlier dispatch wrote.
  Dispatch& Result(size_t index) { return Bind(Source::kOutput, index, true); }
  Dispatch& Scratch(int64_t byte_offset = 0) {
    return Bind(Source::kScratch, 0, true, byte_offset);
  }

  /// For INPUT_IMAGE and OUTPUT_IMAGE.
  Dispatch& InputImage(size_t index) { return InputImage(index, ViewOf(call_.inputs[index])); }
  Dispatch& OutputImage(size_t index) { return OutputImage(index, ViewOf(call_.outputs[index])); }
  Dispatch& InputImage(size_t index, const ImageView& view);
  Dispatch& OutputImage(size_t index, const ImageView& view);

  /// For a bare `image2d_t`, such as packed weights.
  Dispatch& InputTexture(size_t index) { return Bind(Source::kInput, index, false); }
  Dispatch& OutputTexture(size_t index) { return Bind(Source::kOutput, index, false).Watch(index); }

  /// For FAULTS of indices.cl.
  Dispatch& Faults();

  /// For `arrivals` of product_normalize.cl.
  Dispatch& Arrivals();

  /// An int, and an int2, int4, int8 or int16. These throw for a value that does not fit.
  Dispatch& Int(int64_t value) { return Ints({value}); }
  Dispatch& Ints(std::span<const int64_t> values);
  Dispatch& Ints(std::initializer_list<int64_t> values) {
    return Ints(std::span(values.begin(), values.size()));
  }
  Dispatch& Float(float value) { return Bytes(&value, sizeof value); }

  /// Any other argument; with null `data`, that much local memory.
  Dispatch& Bytes(const void* data, size_t size);

  /// The most work-items that a group of this very kernel may have.
  int64_t GroupLimit() const { return pool_.group_limit; }

  /// The vendor's group size, within the limit: a power of two, at most 256.
  int64_t GroupSize() const;

  /// At least `items` work-items in one dimension, in groups of `GroupSize`.
  void Cover(int64_t items) { Cover({items}, {GroupSize()}); }

  /// At least `items` in each of up to three dimensions. Throws if the group is too large.
  void Cover(std::initializer_list<int64_t> items, std::initializer_list<int64_t> group);

  /// Does nothing for a grid without work-items.
  void Run(const Arguments& arguments);

 private:
  enum class Source : uint8_t { kInput, kOutput, kScratch };

  struct Binding {
    Source source;
    bool has_offset;
    cl_uint argument;
    size_t index;
    uint64_t extra_offset;
    uint64_t offset = UINT64_MAX;  ///< What the kernel has now.
  };

  // An argument that is set once. Its bytes follow those of the one before in `fixed_bytes_`.
  struct Fixed {
    cl_uint argument;
    size_t size;
    bool is_local;
  };

  static Buffer Find(const Binding& binding, const Arguments& arguments);
  void TakeAnotherKernel();
  Dispatch& Watch(size_t output);
  Dispatch& Bind(Source source, size_t index, bool has_offset, int64_t extra_offset = 0);

  CommandQueue& queue_;
  const Call& call_;
  KernelPool& pool_;
  KernelHandle kernel_;  ///< Null once a recording has taken it.
  cl_uint arguments_ = 0;
  std::vector<Binding> bindings_;
  std::vector<Fixed> fixed_;
  std::string fixed_bytes_;
  Grid grid_;
  bool is_empty_ = true;
  bool may_fault_ = false;
};

/// A launch made of dispatches that run in order.
class DispatchList final : public Launch {
 public:
  /// `call` must last while dispatches are being added. Throws if a tensor is too large.
  DispatchList(Queue& queue, const Call& call);

  /// The first kernel names the launch, unless `SetName` does.
  Dispatch& Add(const ProgramSource& source, const char* kernel);
  void SetName(std::string name) { name_ = std::move(name); }

  /// Returns the offset of `bytes` more scratch, which is aligned to 64 bytes.
  int64_t ReserveScratch(int64_t bytes);

  const Context& GetContext() const { return queue_.GetContext(); }

  std::string Name() const override { return name_; }
  int64_t ScratchBytes() const override { return scratch_bytes_; }
  void Run(const Arguments& arguments) override;

 private:
  CommandQueue& queue_;
  const Call& call_;
  std::list<Dispatch> dispatches_;
  std::string name_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace tensorrt::opencl
