#pragma once

#include <tensorrt/custom_kernel.h>
#include <tensorrt/options.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "backend/external_kernel.h"
#include "tvm/abi.h"
#include "tvm/module_blob.h"
#include "tvm/shared_object.h"

namespace tensorrt::tvm {

/// A function that a library's host code asks the runtime for by name.
struct Callee {
  enum class Kind : uint8_t { kSetDevice, kAllocTexture, kFreeTexture, kOpenCLKernel, kCustom };

  Kind kind = Kind::kSetDevice;
  size_t opencl_kernel = 0;  ///< Indexes `Modules::opencl_kernels`.
  CustomKernel custom{};
};

/// A library that TVM compiled, loaded and connected to this runtime. Immutable and thread-safe.
/// Its functions are called through a `Caller`.
class Library {
 public:
  /// `file` is the content of `path`, which may be empty. Throws, before any of its code runs,
  /// unless `options` allow native code. `params` receives the weights of an embedded graph.
  Library(Bytes file, const std::string& path, const LoadOptions& options,
          NamedArrays* params = nullptr);

  static std::shared_ptr<const Library> Open(const std::string& path, const LoadOptions& options);

  const Modules& GetModules() const { return modules_; }

  /// Null if there is none. "__tvm_main__" names the entry function.
  Function FindFunction(std::string_view name) const;

  /// Null if there is none. The result lasts as long as the library.
  const Callee* FindCallee(std::string_view name) const;

  /// Whether the tasks of a parallel launch may wait for each other.
  bool UsesBarriers() const { return uses_barriers_; }

 private:
  void ConnectRuntime();

  SharedObject object_;
  Modules modules_;
  std::map<std::string, Callee, std::less<>> callees_;
  bool uses_barriers_;
};

/// `function` of `library` as the code of an `op::External`, for the device that it was compiled
/// for.
std::shared_ptr<const ExternalKernel> MakeLibraryKernel(std::shared_ptr<const Library> library,
                                                        std::string name, Function function,
                                                        DLDeviceType device);

}  // namespace tensorrt::tvm
