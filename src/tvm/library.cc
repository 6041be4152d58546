#include "tvm/library.h"

#include "base/error.h"
#include "base/file.h"
#include "os/file.h"
#include "tvm/runtime_functions.h"

namespace tensorrt::tvm {
namespace {

Bytes RequirePermission(Bytes file, const LoadOptions& options) {
  if (options.allow_native_code) return file;
  Fail(ErrorCode::kInvalidArgument,
       "a library is native code, which runs with all your rights; if you trust it, pass "
       "--allow-native-code or set LoadOptions::allow_native_code");
}

// The weights in the blob have been copied. Its pages stay readable, but need not stay resident.
void Evict(std::span<std::byte> blob) {
  const size_t page = os::MappingAlignment();
  void* start = blob.data();
  size_t bytes = blob.size();
  if (std::align(page, page, start, bytes)) os::Evict(start, bytes / page * page);
}

void SetVariable(std::span<std::byte> variable, const void* pointer) {
  if (variable.size() == sizeof pointer) std::memcpy(variable.data(), &pointer, sizeof pointer);
}

}  // namespace

Library::Library(Bytes file, const std::string& path, const LoadOptions& options,
                 NamedArrays* params)
    : object_(RequirePermission(file, options), options.map_file ? path : ""),
      uses_barriers_(object_.Mentions("__TVMBackendParallelBarrier") ||
                     object_.Mentions("TVMBackendParallelBarrier")) {
  if (object_.Mentions("__tvm_ffi__library_ctx") || object_.Mentions("__tvm_ffi__library_bin") ||
      object_.Mentions("__tvm_ffi_library_ctx")) {
    Fail(ErrorCode::kUnsupported, "it has the calling convention of TVM 0.21 and later");
  }
  ConnectRuntime();
  if (const auto blob = object_.FindData("__tvm_dev_mblob"); !blob.empty()) {
    modules_ = ParseModuleBlob(blob, params);
    Evict(blob);
  }

  using enum Callee::Kind;
  callees_["__tvm_set_device"].kind = kSetDevice;
  callees_["device_api.opencl.alloc_nd"].kind = kAllocTexture;
  callees_["device_api.opencl.free_nd"].kind = kFreeTexture;
  for (size_t i = 0; i < modules_.opencl_kernels.size(); ++i) {
    Callee& callee = callees_[modules_.opencl_kernels[i].name];
    callee.kind = kOpenCLKernel;
    callee.opencl_kernel = i;
  }
  for (const auto& [name, kernel] : options.kernels) {
    Callee& callee = callees_[name];
    callee.kind = kCustom;
    callee.custom = kernel;
  }
}

std::shared_ptr<const Library> Library::Open(const std::string& path, const LoadOptions& options) {
  const MappedFile file(path);
  try {
    return std::make_shared<const Library>(file.Bytes(), path, options);
  } catch (const Error&) {
    RethrowWithContext("library " + Quoted(path));
  }
}

// Code from LLVM calls through variables, and C source through the shim.
void Library::ConnectRuntime() {
  void** shim_target = object_.ShimTargets();
  for (const auto& [name, address] : RuntimeFunctions()) {
    SetVariable(object_.FindData(fmt::format("__{}", name)), address);
    if (shim_target != nullptr) *shim_target++ = address;
  }
  SetVariable(object_.FindData("__tvm_module_ctx"), this);
}

Function Library::FindFunction(std::string_view name) const {
  if (const std::string_view entry = AsText(object_.FindData("__tvm_main__"));
      name == "__tvm_main__" && !entry.empty()) {
    name = entry.substr(0, entry.find('\0'));
  }
  return reinterpret_cast<Function>(object_.FindFunction(name));
}

const Callee* Library::FindCallee(std::string_view name) const {
  const auto found = callees_.find(name);
  return found != callees_.end() ? &found->second : nullptr;
}

}  // namespace tensorrt::tvm
