#pragma once

#include <gtest/gtest.h>
#include <tensorrt/opencl.h>

#include "device/device_fixture.h"
#include "gpu/opencl/launch/program_cache.h"
#include "support/errors.h"
#include "support/fake_opencl.h"
#include "support/system.h"

namespace tensorrt::test {

inline constexpr DLDevice kOpenCL{kDLOpenCL, 0};

/// Skips its tests on a machine without OpenCL.
class OpenCLTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = WhyOpenCLIsMissing(); !why.empty()) GTEST_SKIP() << why;
  }
};

#ifdef TENSORRT_USE_OPENCL_ENABLE_HOST_PTR
#define REQUIRE_NATIVE_POINTERS() static_cast<void>(0)
#else
#define REQUIRE_NATIVE_POINTERS() GTEST_SKIP() << "built without USE_OPENCL_ENABLE_HOST_PTR"
#endif

/// Sets an environment variable to 1 until the end of a scope.
class SwitchedOn {
 public:
  explicit SwitchedOn(const char* variable) : variable_(variable) { SetVariable(variable, "1"); }
  SwitchedOn(const SwitchedOn&) = delete;
  SwitchedOn& operator=(const SwitchedOn&) = delete;
  ~SwitchedOn() { SetVariable(variable_, nullptr); }

 private:
  const char* variable_;
};

/// Holds back a queue's later commands until it is opened or destroyed.
class Gate {
 public:
  Gate(DLDevice device, StreamHandle queue)
      : event_(clCreateUserEvent(opencl::Device::Get(device.device_id).Context(), nullptr)) {
    clEnqueueBarrierWithWaitList(static_cast<cl_command_queue>(queue), 1, &event_, nullptr);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { Open(); }

  void Open() {
    if (event_ == nullptr) return;
    clSetUserEventStatus(event_, CL_COMPLETE);
    clReleaseEvent(std::exchange(event_, nullptr));
  }

 private:
  cl_event event_;
};

/// An app's own kernel, which adds a number to each float of a buffer.
class AddKernel {
 public:
  static constexpr const char* kSource =
      "kernel void add(global float* x) { x[get_global_id(0)] += ADDEND; }";

  explicit AddKernel(DLDevice device, const std::string& cache_dir = {}, int addend = 1)
      : programs_(opencl::Device::Get(device.device_id), cache_dir),
        kernel_(programs_.CreateKernel(kSource, "-DADDEND=" + std::to_string(addend), "add")),
        default_stream_(opencl::Device::Get(device.device_id).DefaultStream()) {}

  void Enqueue(const NDArray& array, StreamHandle stream = nullptr) const {
    const size_t count = array.ByteSize() / sizeof(float);
    TENSORRT_CL(clSetKernelArg, kernel_.get(), 0, sizeof(cl_mem), &array->data);
    TENSORRT_CL(clEnqueueNDRangeKernel,
                stream != nullptr ? static_cast<cl_command_queue>(stream) : default_stream_.Use(),
                kernel_.get(), 1, nullptr, &count, nullptr, 0, nullptr, nullptr);
  }

  int ProgramsCompiled() const { return programs_.ProgramsCompiled(); }

 private:
  opencl::ProgramCache programs_;
  opencl::KernelHandle kernel_;
  opencl::Stream& default_stream_;
};

}  // namespace tensorrt::test
