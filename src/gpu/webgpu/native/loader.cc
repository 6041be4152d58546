#include "base/error.h"
#include "gpu/webgpu/native/wgpu_api.h"
#include "os/drivers.h"
#include "os/library.h"
#include "os/process.h"

namespace tensorrt::webgpu::wgpu {
namespace {

constexpr const char* kOverrideVariable = "TENSORRT_WEBGPU_LIBRARY";
constexpr uint32_t kMajorVersion = 29;

void* Open() {
  std::string problem;
  if (const std::string chosen = os::TrustedVariable(kOverrideVariable); !chosen.empty()) {
    if (void* library = os::OpenLibrary(chosen, problem)) return library;
    Fail(ErrorCode::kDevice, "the library that {} names is unusable: {}", kOverrideVariable,
         problem);
  }
  const std::vector<std::string> names = os::WgpuLibraries();
  for (const std::string& name : names) {
    if (void* library = os::OpenLibrary(name, problem)) return library;
  }
  Fail(ErrorCode::kDevice,
       "{} was not found; install wgpu-native {}, which the Python package wgpu 0.33 holds, and "
       "name its file in {}",
       names[0], kMajorVersion, kOverrideVariable);
}

Functions Load() {
  void* library = Open();
  Functions api{};
  const auto find = [&](const char* name) {
    void* function = os::FindSymbol(library, name);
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
