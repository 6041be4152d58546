#include "opencl/dispatch.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "opencl/recording.h"

namespace tensorrt::opencl {

std::string WhyTooLarge(const Call& call) {
  constexpr double kMaxElements = 2e9;  // Leaves room for a loop's last step.
  for (const auto* operands : {&call.inputs, &call.outputs}) {
    for (const Operand& operand : *operands) {
      if (!operand.present || !IsStatic(operand.type.shape)) continue;
      double elements = 1;
      for (int axis = 0; axis < operand.type.Rank(); ++axis) {
        const int64_t extent = operand.type.shape[axis].Value();
        elements *= static_cast<double>(axis == 1 ? RoundUp(extent, operand.format.block) : extent);
      }
      if (elements > kMaxElements) {
        return fmt::format("{} has more than the {:.0f} elements that OpenCL kernels can index",
                           ToString(operand.type), kMaxElements);
      }
    }
  }
  return {};
}

Dispatch::Dispatch(CommandQueue& queue, const Call& call, const ProgramSource& source,
                   const char* kernel)
    : queue_(queue),
      call_(call),
      pool_(queue.PoolOf(queue.GetContext().GetProgram(source), kernel)),
      kernel_(pool_.Take()) {}

Dispatch::~Dispatch() {
  if (kernel_) pool_.idle.push_back(std::move(kernel_));
}

Dispatch& Dispatch::Bind(Source source, size_t index, bool has_offset, int64_t extra_offset) {
  bindings_.push_back({source, has_offset, arguments_, index, static_cast<uint64_t>(extra_offset)});
  arguments_ += has_offset ? 2 : 1;
  return *this;
}

Dispatch& Dispatch::InputImage(size_t index, const ImageView& view) {
  const bool is_buffer = !IsTexture(call_.inputs[index].format.scope);
  return Bind(Source::kInput, index, is_buffer).Bytes(&view, sizeof view);
}

Dispatch& Dispatch::OutputImage(size_t index, const ImageView& view) {
  const bool is_buffer = !IsTexture(call_.outputs[index].format.scope);
  return Bind(Source::kOutput, index, is_buffer).Watch(index).Bytes(&view, sizeof view);
}

Dispatch& Dispatch::Faults() {
  may_fault_ = true;
  cl_mem faults = queue_.Faults();
  return Bytes(&faults, sizeof(cl_mem));
}

Dispatch& Dispatch::Watch(size_t output) {
  return call_.outputs[output].format.half ? Faults().Int(queue_.NumberOf(call_.node)) : *this;
}

Dispatch& Dispatch::Arrivals() {
  cl_mem counts = queue_.ArrivalCounts();
  return Bytes(&counts, sizeof(cl_mem));
}

Dispatch& Dispatch::Ints(std::span<const int64_t> values) {
  std::array<cl_int, 16> narrow{};
  for (size_t i = 0; i < values.size(); ++i) {
    narrow.at(i) = static_cast<cl_int>(values[i]);
    if (narrow[i] != values[i]) {
      Fail(ErrorCode::kLimitExceeded, "OpenCL kernel {}: the size {} does not fit 32 bits",
           pool_.name, values[i]);
    }
  }
  return Bytes(narrow.data(), values.size() * sizeof(cl_int));
}

Dispatch& Dispatch::Bytes(const void* data, size_t size) {
  TENSORRT_CL(clSetKernelArg, kernel_.get(), arguments_, size, data);
  fixed_.push_back({arguments_++, size, data == nullptr});
  if (data != nullptr) fixed_bytes_.append(static_cast<const char*>(data), size);
  return *this;
}

int64_t Dispatch::GroupSize() const {
  const Context& context = queue_.GetContext();
  const int64_t size = std::min({context.Defaults().group_size, GroupLimit(),
                                 static_cast<int64_t>(context.Info().max_work_item_sizes[0])});
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
}

void Dispatch::Cover(std::initializer_list<int64_t> items, std::initializer_list<int64_t> group) {
  grid_.rank = static_cast<cl_uint>(items.size());
  is_empty_ = false;
  int64_t group_size = 1;
  for (size_t i = 0; i < items.size(); ++i) {
    const int64_t count = items.begin()[i];
    const int64_t side = group.begin()[i];
    grid_.global.at(i) = static_cast<size_t>(RoundUp(count, side));
    grid_.local.at(i) = static_cast<size_t>(side);
    group_size *= side;
    is_empty_ |= count == 0;
  }
  if (group_size > GroupLimit()) {
    Fail(ErrorCode::kLimitExceeded, "OpenCL kernel {}: needs work-groups of {}, but may have {}",
         pool_.name, group_size, GroupLimit());
  }
}

Buffer Dispatch::Find(const Binding& binding, const Arguments& arguments) {
  if (binding.source == Source::kScratch) {
    return {arguments.scratch.data, arguments.scratch.offset + binding.extra_offset};
  }
  const auto operands = binding.source == Source::kInput ? arguments.inputs : arguments.outputs;
  return binding.index < operands.size() ? operands[binding.index] : Buffer{};
}

void Dispatch::Run(const Arguments& arguments) {
  if (is_empty_) return;
  if (!kernel_) TakeAnotherKernel();
  RecordedLaunches* recording = queue_.Recorded();
  for (Binding& binding : bindings_) {
    const auto [memory, offset] = Find(binding, arguments);
    if (recording != nullptr) recording->Retain(static_cast<cl_mem>(memory));
    // An equal handle proves nothing: a driver reuses the handle of released memory, and may have
    // taken the address when the argument was set.
    TENSORRT_CL(clSetKernelArg, kernel_.get(), binding.argument, sizeof memory, &memory);
    if (binding.has_offset && offset != binding.offset) {
      TENSORRT_CL(clSetKernelArg, kernel_.get(), binding.argument + 1, sizeof offset, &offset);
      binding.offset = offset;
    }
  }
  if (recording != nullptr) return recording->Add({std::move(kernel_), grid_}, may_fault_);
  if (may_fault_) queue_.ExpectFaults();
  queue_.Enqueue(kernel_.get(), grid_);
}

void Dispatch::TakeAnotherKernel() {
  KernelHandle kernel = pool_.Take();
  const char* bytes = fixed_bytes_.data();
  for (const auto& [argument, size, is_local] : fixed_) {
    TENSORRT_CL(clSetKernelArg, kernel.get(), argument, size, is_local ? nullptr : bytes);
    if (!is_local) bytes += size;
  }
  for (Binding& binding : bindings_) binding.offset = UINT64_MAX;
  kernel_ = std::move(kernel);
}

DispatchList::DispatchList(Queue& queue, const Call& call)
    : queue_(CommandQueue::From(queue)), call_(call) {
  if (const std::string why = WhyTooLarge(call); !why.empty()) {
    Fail(ErrorCode::kLimitExceeded, "{}", why);
  }
}

Dispatch& DispatchList::Add(const ProgramSource& source, const char* kernel) {
  if (name_.empty()) name_ = kernel;
  return dispatches_.emplace_back(queue_, call_, source, kernel);
}

int64_t DispatchList::ReserveScratch(int64_t bytes) {
  return std::exchange(scratch_bytes_, CheckedAdd(scratch_bytes_, RoundUp(bytes, 64)));
}

void DispatchList::Run(const Arguments& arguments) {
  for (Dispatch& dispatch : dispatches_) dispatch.Run(arguments);
}

}  // namespace tensorrt::opencl
