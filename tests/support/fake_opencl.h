#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorrt::test {

/// How a fake device differs from the real one behind it. Limits are enforced as well as reported.
struct FakeDevice {
  std::optional<int64_t> max_image_size{};  ///< Width and height; 0 for a device without images.
  std::optional<int64_t> max_allocation_bytes{};
  std::optional<size_t> max_work_group_size{};
  std::optional<size_t> kernel_work_group_size{};  ///< Every kernel's own limit.
  std::optional<int64_t> local_memory_bytes{};
  std::optional<uint32_t> compute_units{};

  std::string gpu{};  ///< Makes it a GPU of this name and vendor, such as "Adreno" or "Mali".
  bool nvidia_driver = false;  ///< Claims to be that, for a card without tensor cores.
  std::string driver_version{};
  bool command_buffers = true;            ///< False hides cl_khr_command_buffer.
  bool refuses_simultaneous_use = false;  ///< As drivers do that have revision 0.9.8 of it.
  bool rough_division = false;  ///< A quotient in a formula is a step too small, as OpenCL allows.
  bool refuses_first_program = false;  ///< Each time that it is built.

  bool unified_memory = true;
  bool stale_mappings = false;   ///< A mapping is a copy, exchanged only by map and unmap.
  bool moving_mappings = false;  ///< The same, at a new address each time.
  bool fill_with_nan = false;    ///< Every bit of new memory is set, and none is pooled.

  bool own_context = false;  ///< Shares no built program with other devices, like a new process.
};

/// Stands between the library and the driver while it lives, and adds a device backed by opencl:0.
/// The test fails if a command touches mapped memory or passes a limit.
///
/// Only one may exist at a time, and it must outlive the arrays and executors on its device. The
/// constructor throws if there is no OpenCL device.
class FakeOpenCL {
 public:
  explicit FakeOpenCL(const FakeDevice& device = {});
  FakeOpenCL(const FakeOpenCL&) = delete;
  FakeOpenCL& operator=(const FakeOpenCL&) = delete;
  ~FakeOpenCL();

  DLDevice Device() const { return device_; }

  /// Counts since construction or `ResetCounts`. `function` is "clCreateImage", say.
  int64_t Calls(std::string_view function) const;
  int64_t BytesWritten() const;  ///< By clEnqueueWriteBuffer and clEnqueueWriteImage.
  int64_t BytesRead() const;
  void ResetCounts();

  /// Objects created since construction and not yet released.
  int64_t LiveObjects() const;
  int64_t LiveMemoryBytes() const;
  int64_t LiveMappings() const;
  int64_t LargestImageTexels() const;

  /// Makes one call fail: the `n`th from now, from 1, of `function` or else of all functions but
  /// those that release. The default status is CL_OUT_OF_RESOURCES.
  void FailCall(int64_t n, std::string_view function = {}, int status = -5);

  /// Cancels `FailCall`. Returns the function that has failed, or an empty string.
  std::string StopFailing();

  /// The misuse so far, which then no longer fails the test.
  std::vector<std::string> TakeViolations();

 private:
  DLDevice device_{};
};

}  // namespace tensorrt::test
