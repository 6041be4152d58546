#include "support/targets.h"

#include <tensorrt/device_api.h>

#include <cstdlib>
#include <ostream>

namespace tensorrt::test {

std::string Target::WhyMissing() const {
  if (IsCpu()) return {};
  if (IsWebGpu()) return WhyWebGPUIsMissing();
  if (std::string why = WhyOpenCLIsMissing(); !why.empty()) return why;
  const DeviceAttributes attributes = DeviceAPI::Get(options.device)->GetAttributes(options.device);
  if (options.storage == Storage::kTexture && attributes.max_texture_width == 0) {
    return attributes.name + " has no textures";
  }
  return {};
}

const std::vector<Target>& AllTargets() {
  constexpr DLDevice kOpenCL{kDLOpenCL, 0};
  static const std::vector<Target> targets = {
      {"cpu", {.threads = 2}},
      {"cl_buffer", {.device = kOpenCL, .storage = Storage::kBuffer}},
      {"cl_texture", {.device = kOpenCL, .storage = Storage::kTexture}},
      {"cl_half",
       {.device = kOpenCL, .precision = Precision::kFloat16, .storage = Storage::kTexture}},
      {"webgpu_float", {.device = {kDLWebGPU, 0}, .storage = Storage::kBuffer}},
  };
  return targets;
}

bool HasNativePointers(DLDevice device) {
#ifdef TENSORRT_USE_OPENCL_ENABLE_HOST_PTR
  return device.device_type != kDLWebGPU;
#else
  return device.device_type == kDLCPU;
#endif
}

bool WantsFullTests() {
  const char* value = std::getenv("TENSORRT_FULL_TESTS");
  return value != nullptr && std::string_view(value) == "1";
}

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

void TargetTest::SetUp() {
  if (const std::string why = GetParam().WhyMissing(); !why.empty()) GTEST_SKIP() << why;
}

}  // namespace tensorrt::test
