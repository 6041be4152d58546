#pragma once

#include <gtest/gtest.h>
#include <tensorrt/options.h>

#include <iosfwd>
#include <string>
#include <vector>

namespace tensorrt::test {

/// A device, with one way of storing tensors on it.
struct Target {
  std::string name;
  ExecutorOptions options;

  bool IsCpu() const { return options.device.device_type == kDLCPU; }
  bool IsWebGpu() const { return options.device.device_type == kDLWebGPU; }
  bool IsHalf() const { return options.precision == Precision::kFloat16; }

  /// Why this machine cannot run it, or an empty string.
  std::string WhyMissing() const;
};

/// "cpu", "cl_buffer", "cl_texture", "cl_half" and "webgpu_float". Listing them opens no driver.
const std::vector<Target>& AllTargets();

bool HasNativePointers(DLDevice device);

/// Whether TENSORRT_FULL_TESTS=1 asks for the long form of slow suites.
bool WantsFullTests();

void PrintTo(const Target& target, std::ostream* out);

/// A fixture whose tests run once for each target, and are skipped where it is missing.
class TargetTest : public ::testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
};

#define TENSORRT_TEST_ON_EVERY_TARGET(Fixture)                                             \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(::tensorrt::test::AllTargets()), \
                           ::testing::PrintToStringParamName())

}  // namespace tensorrt::test
