#include "gpu/opencl/driver/loader.h"

#include "base/error.h"
#include "os/drivers.h"
#include "os/library.h"
#include "os/process.h"

namespace tensorrt::opencl {
namespace {

constexpr const char* kOverrideVariable = "TENSORRT_OPENCL_LIBRARY";

// Returns the name of a function that the library lacks, or null.
const char* Resolve(void* library, ClApi& api) {
  // Google's libraries for Pixel phones and cars must be switched on, and hand out their functions.
  void (*enable)() = nullptr;
  void* (*hand_out)(const char*) = nullptr;
  const bool is_wrapper = library != nullptr && os::FindFunction(library, "enableOpenCL", enable) &&
                          os::FindFunction(library, "loadOpenCLPointer", hand_out);
  if (is_wrapper) enable();

  const char* missing = nullptr;
  const auto find = [&](const char* name) {
    void* function = is_wrapper ? hand_out(name) : os::FindSymbol(library, name);
    if (function == nullptr && missing == nullptr) missing = name;
    return function;
  };
#define TENSORRT_CL_RESOLVE(name) api.name = reinterpret_cast<decltype(api.name)>(find(#name));
  TENSORRT_CL_FUNCTIONS(TENSORRT_CL_RESOLVE)
#undef TENSORRT_CL_RESOLVE
  return missing;
}

// Returns what went wrong, or an empty string.
std::string Open(const std::string& path, ClApi& api) {
  std::string problem;
  void* library = os::OpenLibrary(path, problem);
  if (library == nullptr) return problem;
  const char* missing = Resolve(library, api);
  return missing == nullptr ? "" : fmt::format("{} lacks {} of OpenCL 1.2", path, missing);
}

}  // namespace

ClApi LoadFirstOf(const std::vector<std::string>& libraries) {
  ClApi api;
  std::string first_problem;
  for (const std::string& path : libraries) {
    const std::string problem = Open(path, api);
    if (problem.empty()) return api;
    if (first_problem.empty()) first_problem = problem;
  }
  Fail(ErrorCode::kDevice,
       "no OpenCL library was found ({}); install an ICD loader and a driver, or set {}",
       first_problem, kOverrideVariable);
}

ClApi LoadOpenCL() {
#ifdef TENSORRT_USE_OPENCL_LINK_LOADER
#define TENSORRT_CL_ADDRESS(name) &::name,
  return {TENSORRT_CL_FUNCTIONS(TENSORRT_CL_ADDRESS)};
#undef TENSORRT_CL_ADDRESS
#else
  ClApi api;
  if (const std::string chosen = os::TrustedVariable(kOverrideVariable); !chosen.empty()) {
    const std::string problem = Open(chosen, api);
    if (problem.empty()) return api;
    Fail(ErrorCode::kDevice, "the library that {} names is unusable: {}", kOverrideVariable,
         problem);
  }

  // The app's own copy comes first, so that its contexts and ours belong to one loader.
  if (Resolve(nullptr, api) == nullptr) {
    os::KeepLoaded(reinterpret_cast<const void*>(api.clGetPlatformIDs));
    return api;
  }
  return LoadFirstOf(os::OpenCLLibraries());
#endif
}

}  // namespace tensorrt::opencl
