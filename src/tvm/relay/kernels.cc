#include "tvm/relay/kernels.h"

#include "base/error.h"
#include "device/dltensor.h"
#include "tvm/caller.h"

namespace tensorrt::tvm::relay {
namespace {

struct Kernels final : PackedLibrary {
  /// One of the two is set.
  struct Entry {
    tvm::Function compiled = nullptr;
    PackedFunc custom{};
  };

  void Prepare(DLDevice device, Queue& queue) const override {
    if (library != nullptr) Caller::For(library, queue, device);
  }

  bool IsCompiled(size_t kernel) const override { return entries[kernel].compiled != nullptr; }

  void Call(size_t kernel, std::span<DLTensor> operands, size_t inputs, DLDevice device,
            Queue& queue) const override {
    const Entry& entry = entries[kernel];
    if (entry.compiled != nullptr) {
      return Caller::For(library, queue, device).Call(entry.compiled, operands, inputs);
    }
    if (!IsHost(device)) {
      Fail(ErrorCode::kUnsupported,
           "a custom kernel cannot replace a Relay executable's OpenCL one");
    }
    std::vector<PackedValue> arguments;
    for (const DLTensor& operand : operands) arguments.emplace_back(&operand);
    entry.custom.Call({arguments.data(), arguments.size()});
  }

  std::shared_ptr<const Library> library;
  std::vector<Entry> entries;
};

}  // namespace

std::shared_ptr<const PackedLibrary> FindKernels(const std::vector<std::string>& names,
                                                 std::shared_ptr<const Library> library,
                                                 const LoadOptions& options) {
  constexpr int kMostListed = 8;
  const auto kernels = std::make_shared<Kernels>();
  kernels->library = std::move(library);
  std::string listed;
  int missing = 0;
  for (const std::string& name : names) {
    Kernels::Entry& entry = kernels->entries.emplace_back();
    if (const auto custom = options.kernels.find(name); custom != options.kernels.end()) {
      entry.custom = custom->second.cpu;
    } else if (kernels->library != nullptr) {
      entry.compiled = kernels->library->FindFunction(name);
    }
    if (entry.compiled != nullptr || entry.custom) continue;
    if (++missing <= kMostListed) listed += " " + Quoted(name);
  }
  if (missing == 0) return kernels;
  Fail(ErrorCode::kInvalidArgument, "{}:{}{}",
       kernels->library != nullptr ? "the library lacks its kernels"
                                   : "it needs its kernels (--library, or LoadOptions::library)",
       listed, missing > kMostListed ? " ..." : "");
}

}  // namespace tensorrt::tvm::relay
