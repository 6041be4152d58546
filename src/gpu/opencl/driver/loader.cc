#include "gpu/opencl/driver/loader.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <vector>

#include "base/error.h"

namespace tensorrt::opencl {

void KeepLoaded(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return;
  // This fails for the program itself, which stays anyway.
  if (dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

#ifdef TENSORRT_USE_OPENCL_LINK_LOADER

ClApi LoadOpenCL() {
#define TENSORRT_CL_ADDRESS(name) &::name,
  return {TENSORRT_CL_FUNCTIONS(TENSORRT_CL_ADDRESS)};
#undef TENSORRT_CL_ADDRESS
}

#else

namespace {

constexpr const char* kOverrideVariable = "TENSORRT_OPENCL_LIBRARY";

std::vector<std::string> LibraryPaths() {
#ifdef __ANDROID__
  std::vector<std::string> paths = {"libOpenCL.so"};
  for (const char* root : {"/vendor", "/system/vendor", "/system"}) {
    for (const char* file : {"libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so"}) {
      paths.push_back(fmt::format("{}/{}/{}", root, sizeof(void*) == 8 ? "lib64" : "lib", file));
    }
  }
  return paths;
#else
  // Some ARM boards ship the Mali driver without an ICD loader.
  return {"libOpenCL.so.1",
          "libOpenCL.so",
          "/opt/rocm/lib/libOpenCL.so.1",
          "/usr/local/cuda/lib64/libOpenCL.so.1",
          "libmali.so.1",
          "libmali.so"};
#endif
}

// Returns the name of a function that the library lacks, or null.
const char* Resolve(void* library, ClApi& api) {
  const char* missing = nullptr;
  const auto find = [&](const char* name) {
    void* function = dlsym(library, name);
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
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* reason = dlerror();
    return reason != nullptr ? reason : path + " cannot be opened";
  }
  const char* missing = Resolve(library, api);
  return missing == nullptr ? "" : fmt::format("{} lacks {} of OpenCL 1.2", path, missing);
}

}  // namespace

ClApi LoadOpenCL() {
  ClApi api;
  // A privileged program must not load code that its caller's environment names.
  const char* chosen = getauxval(AT_SECURE) == 0 ? std::getenv(kOverrideVariable) : nullptr;
  if (chosen != nullptr && *chosen != '\0') {
    const std::string problem = Open(chosen, api);
    if (problem.empty()) return api;
    Fail(ErrorCode::kDevice, "the library that {} names is unusable: {}", kOverrideVariable,
         problem);
  }

  // The app's own copy comes first, so that its contexts and ours belong to one loader.
  if (Resolve(RTLD_DEFAULT, api) == nullptr) {
    KeepLoaded(reinterpret_cast<const void*>(api.clGetPlatformIDs));
    return api;
  }

  std::string first_problem;
  for (const std::string& path : LibraryPaths()) {
    const std::string problem = Open(path, api);
    if (problem.empty()) return api;
    if (first_problem.empty()) first_problem = problem;
  }
  Fail(ErrorCode::kDevice,
       "no OpenCL library was found ({}); install an ICD loader and a driver, or set {}",
       first_problem, kOverrideVariable);
}

#endif

}  // namespace tensorrt::opencl
