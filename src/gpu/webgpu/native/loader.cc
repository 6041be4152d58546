#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdlib>

#include "base/error.h"
#include "gpu/webgpu/native/wgpu_api.h"

namespace tensorrt::webgpu::wgpu {
namespace {

constexpr const char* kOverrideVariable = "TENSORRT_WEBGPU_LIBRARY";
constexpr uint32_t kMajorVersion = 29;

void* Open() {
  // A privileged program must not load code that its caller's environment names.
  const char* chosen = getauxval(AT_SECURE) == 0 ? std::getenv(kOverrideVariable) : nullptr;
  if (chosen != nullptr && *chosen != '\0') {
    if (void* library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL)) return library;
    Fail(ErrorCode::kDevice, "the library that {} names is unusable: {}", kOverrideVariable,
         dlerror());
  }
  for (const char* name : {"libwgpu_native.so", "libwgpu_native-release.so"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  Fail(
      ErrorCode::kDevice,
      "libwgpu_native.so was not found; install wgpu-native {}, which the Python package wgpu 0.33 "
      "holds, and name its file in {}",
      kMajorVersion, kOverrideVariable);
}

Functions Load() {
  void* library = Open();
  Functions api{};
  const auto find = [&](const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr)
      Fail(ErrorCode::kDevice, "the library is not wgpu-native {}: it lacks {}", kMajorVersion,
           name);
    return function;
  };
#define TENSORRT_WGPU_RESOLVE(Result, name, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(find("wgpu" #name));
  TENSORRT_WGPU_FUNCTIONS(TENSORRT_WGPU_RESOLVE)
#undef TENSORRT_WGPU_RESOLVE
  // Other versions lay their structures out differently.
  if (const uint32_t major = api.GetVersion() >> 24; major != kMajorVersion) {
    Fail(ErrorCode::kDevice, "the library is wgpu-native {}, but version {} is needed", major,
         kMajorVersion);
  }
  return api;
}

}  // namespace

const Functions& Api() {
  static const Functions api = Load();
  return api;
}

}  // namespace tensorrt::webgpu::wgpu
