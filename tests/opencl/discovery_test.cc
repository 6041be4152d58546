#include "gpu/opencl/driver/discovery.h"

#include <cstdlib>
#include <cstring>

#include "gpu/opencl/driver/loader.h"
#include "opencl/opencl_fixture.h"
#include "os/drivers.h"
#include "os/library.h"

namespace tensorrt::test {
namespace {

struct ListedDevice {
  const char* name;
  cl_device_type type;
  const char* version = "OpenCL 3.0";
  cl_device_info lacks = 0;
};

// A machine, as platforms of devices. A platform without devices stands for a broken driver.
std::vector<std::vector<ListedDevice>> machine;

template <typename Handle, typename T>
cl_int List(std::vector<T>& items, Handle* out, cl_uint* count) {
  if (count != nullptr) *count = static_cast<cl_uint>(items.size());
  for (size_t i = 0; out != nullptr && i < items.size(); ++i) {
    out[i] = reinterpret_cast<Handle>(&items[i]);
  }
  return CL_SUCCESS;
}

cl_int GetDeviceInfo(cl_device_id id, cl_device_info what, size_t, void* out, size_t* size) {
  const auto& device = *reinterpret_cast<const ListedDevice*>(id);
  if (what == CL_DEVICE_TYPE) {
    *static_cast<cl_device_type*>(out) = device.type;
  } else if (what != CL_DEVICE_NAME && what != CL_DEVICE_VERSION) {
    *static_cast<cl_bool*>(out) = what == device.lacks ? CL_FALSE : CL_TRUE;
  } else {
    const char* text = what == CL_DEVICE_NAME ? device.name : device.version;
    if (size != nullptr) *size = std::strlen(text) + 1;
    if (out != nullptr) std::memcpy(out, text, std::strlen(text) + 1);
  }
  return CL_SUCCESS;
}

std::vector<std::string> Discover(std::vector<std::vector<ListedDevice>> platforms) {
  static const opencl::ClApi kApi{
      .clGetPlatformIDs = [](cl_uint, cl_platform_id* out,
                             cl_uint* count) { return List(machine, out, count); },
      .clGetDeviceIDs =
          [](cl_platform_id platform, cl_device_type, cl_uint, cl_device_id* out, cl_uint* count) {
            auto& devices = *reinterpret_cast<std::vector<ListedDevice>*>(platform);
            return devices.empty() ? CL_OUT_OF_HOST_MEMORY : List(devices, out, count);
          },
      .clGetDeviceInfo = GetDeviceInfo};
  machine = std::move(platforms);
  const auto restore = [](const opencl::ClApi* api) { opencl::ReplaceClApi(*api); };
  const std::unique_ptr<const opencl::ClApi, decltype(restore)> previous(
      &opencl::ReplaceClApi(kApi));

  std::vector<std::string> names;
  for (cl_device_id id : opencl::DiscoverDevices()) {
    names.emplace_back(reinterpret_cast<const ListedDevice*>(id)->name);
  }
  return names;
}

TEST(Discovery, NumbersGpusFirstAcrossPlatforms) {
  EXPECT_THAT(
      Discover({{{"cpu", CL_DEVICE_TYPE_CPU}, {"first", CL_DEVICE_TYPE_GPU}},
                {},
                {{"old", CL_DEVICE_TYPE_GPU, "OpenCL 1.1"}, {"second", CL_DEVICE_TYPE_GPU}}}),
      ::testing::ElementsAre("first", "second", "cpu"));
}

TEST(Discovery, SaysWhyThereIsNoDevice) {
  EXPECT_ERROR(Discover({}), kDevice, "no driver");
  EXPECT_ERROR(Discover({{{"old", CL_DEVICE_TYPE_GPU, "OpenCL 1.1"}}}), kDevice, "1.2 is needed");
  for (const auto& [lacks, why] :
       {std::pair<cl_device_info, const char*>{CL_DEVICE_AVAILABLE, "is unavailable"},
        {CL_DEVICE_COMPILER_AVAILABLE, "has no compiler"},
        {CL_DEVICE_ENDIAN_LITTLE, "is big-endian"}}) {
    EXPECT_ERROR(Discover({{{"odd", CL_DEVICE_TYPE_GPU, "OpenCL 1.2", lacks}}}), kDevice, why);
  }
}

TEST(Discovery, NamesStatuses) {
  EXPECT_EQ(opencl::StatusName(CL_DEVICE_NOT_FOUND), "CL_DEVICE_NOT_FOUND");
  EXPECT_EQ(opencl::StatusName(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
            "CL_KERNEL_ARG_INFO_NOT_AVAILABLE");
  EXPECT_EQ(opencl::StatusName(CL_INVALID_VALUE), "CL_INVALID_VALUE");
  EXPECT_EQ(opencl::StatusName(CL_INVALID_DEVICE_PARTITION_COUNT),
            "CL_INVALID_DEVICE_PARTITION_COUNT");
  EXPECT_EQ(opencl::StatusName(-9999), "status -9999");
}

// In a new process. An app that is linked to a library has it under its bare name.
[[noreturn]] void StartAsAndroidWith(const char* wrapper) {
  std::string problem;
  if (os::OpenLibrary(wrapper, problem) == nullptr) std::exit(2);
  std::vector<std::string> names = os::OpenCLLibraries<os::System::kAndroid>();
  std::erase(names, "libOpenCL.so");  // This machine has one, and those devices have not.
  cl_uint platforms = 0;
  opencl::LoadFirstOf(names).clGetPlatformIDs(0, nullptr, &platforms);
  std::exit(platforms > 0 ? 0 : 1);
}

TEST(Loader, FindsOpenCLOnPixelPhonesAndInCars) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(StartAsAndroidWith(PIXEL_LIBRARY), ::testing::ExitedWithCode(0), "");
  EXPECT_EXIT(StartAsAndroidWith(CAR_LIBRARY), ::testing::ExitedWithCode(0), "");
  EXPECT_ERROR(opencl::LoadFirstOf({"libOpenCL-pixel.so"}), kDevice, "no OpenCL library was found");
}

#ifndef TENSORRT_USE_OPENCL_LINK_LOADER

// In a new process: checks that the CPU works, and prints why OpenCL does not.
[[noreturn]] void StartWithLibrary(const char* path) {
  setenv("TENSORRT_OPENCL_LIBRARY", path, 1);
  const bool cpu_works = Read(Write(NDArray::Empty({4}, kFloat), Ramp(4))) == Ramp(4);
  try {
    NDArray::Empty({4}, kFloat, kOpenCL);
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
  }
  std::exit(cpu_works &&
                    std::ranges::count(ListDevices(), kDLOpenCL, &DLDevice::device_type) == 0 &&
                    !WhyOpenCLIsMissing().empty()
                ? 0
                : 1);
}

TEST(Loader, SaysWhatIsWrongWithTheChosenLibrary) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(StartWithLibrary("/no/such/libOpenCL.so"), ::testing::ExitedWithCode(0),
              "TENSORRT_OPENCL_LIBRARY.*/no/such/libOpenCL.so");
  EXPECT_EXIT(StartWithLibrary("libm.so.6"), ::testing::ExitedWithCode(0),
              "lacks clGetPlatformIDs");
}

#endif

}  // namespace
}  // namespace tensorrt::test
