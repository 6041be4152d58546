#pragma once

#include <gmock/gmock.h>
#include <tensorrt/tensorrt.h>

#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "support/fake_opencl.h"
#include "support/targets.h"

namespace tensorrt::test {

inline constexpr DLDataType kFloat{kDLFloat, 32, 1};
inline constexpr DLDevice kCpu{kDLCPU, 0};

/// Where an array can live.
struct Place {
  DLDevice device;
  std::string scope = "global";
  bool host_visible = false;

  bool IsTexture() const { return scope != "global"; }

  std::string Name() const {
    return DeviceName(device) + " " + scope + (host_visible ? " host-visible" : "");
  }

  NDArray Empty(std::vector<int64_t> shape, DLDataType dtype = kFloat) const {
    NDArray array = NDArray::Empty(std::move(shape), dtype, device, scope);
    if (host_visible) array.GetNativePtr();
    return array;
  }
};

inline std::vector<float> Ramp(size_t count, float first = 0) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline NDArray Write(NDArray array, const std::vector<float>& values) {
  array.CopyFromBytes(values.data(), values.size() * sizeof(float));
  return array;
}

inline std::vector<float> Read(const NDArray& array) {
  std::vector<float> values(array.ByteSize() / sizeof(float));
  array.CopyToBytes(values.data(), array.ByteSize());
  return values;
}

/// Runs each test on the CPU, on opencl:0, on webgpu:0, and on fakes of the other ways to share
/// memory.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "webgpu") {
      if (const std::string why = WhyWebGPUIsMissing(); !why.empty()) GTEST_SKIP() << why;
      device_ = {kDLWebGPU, 0};
    } else if (GetParam() != "cpu") {
      if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
      device_ = {kDLOpenCL, 0};
    }
#ifdef TENSORRT_USE_OPENCL
    if (GetParam() == "discrete") Fake({.unified_memory = false});
    if (GetParam() == "stale_mappings") Fake({.gpu = "Mali", .stale_mappings = true});
    if (GetParam() == "moving_mappings") Fake({.gpu = "Adreno", .moving_mappings = true});
#endif
    api_ = DeviceAPI::Get(device_);
  }

  bool IsCpu() const { return device_.device_type == kDLCPU; }
  bool HasTextures() const { return api_->GetAttributes(device_).max_texture_width > 0; }

  bool HasNativePointers() const { return test::HasNativePointers(device_); }

  std::vector<Place> TexturePlaces() const {
    if (!HasTextures()) return {};
    return {{device_, "global.texture"},
            {device_, "global.texture-weight"},
            {device_, "global.texture-nhwc"}};
  }

  /// The host, and every kind of memory on the device.
  std::vector<Place> Places() const {
    std::vector<Place> places = TexturePlaces();
    places.push_back({kCpu});
    if (!IsCpu()) places.push_back({device_});
    if (!IsCpu() && HasNativePointers()) places.push_back({device_, "global", true});
    return places;
  }

  DLDevice device_ = kCpu;
  DeviceAPI* api_ = nullptr;

#ifdef TENSORRT_USE_OPENCL
 private:
  void Fake(const FakeDevice& device) {
    fake_ = std::make_unique<FakeOpenCL>(device);
    device_ = fake_->Device();
  }

  std::unique_ptr<FakeOpenCL> fake_;
#endif
};

#define TENSORRT_TEST_ON_EVERY_DEVICE(Fixture)                                              \
  INSTANTIATE_TEST_SUITE_P(, Fixture,                                                       \
                           ::testing::Values("cpu", "opencl", "discrete", "stale_mappings", \
                                             "moving_mappings", "webgpu"),                  \
                           [](const auto& instance) { return instance.param; })

}  // namespace tensorrt::test
