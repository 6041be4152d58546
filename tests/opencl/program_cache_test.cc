#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "opencl/models.h"
#include "opencl/opencl_fixture.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

namespace fs = std::filesystem;
using gpu::DiskCache;

bool IsNvidia(DLDevice device) {
  return opencl::Device::Get(device.device_id).Info().compute_capability != 0;
}

class Cache : public OpenCLTest {
 protected:
  std::vector<fs::path> Files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  std::string ReadOnlyFile() const {
    std::ifstream file(Files().at(0), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void ReplaceOnlyFile(const std::string& bytes) const {
    std::ofstream(Files().at(0), std::ios::binary) << bytes;
  }

  struct Start {
    int compiled;
    int64_t binaries_given_to_driver;

    bool operator==(const Start&) const = default;
  };

  // Builds and checks a kernel as a new process would.
  Start StartAfresh(FakeDevice device = {}, int addend = 1, std::string_view failing = {}) const {
    device.own_context = true;
    FakeOpenCL fake(device);
    if (!failing.empty()) fake.FailCall(1, failing, CL_INVALID_BINARY);
    const AddKernel add(fake.Device(), folder_, addend);
    const NDArray array = Write(NDArray::Empty({16}, kFloat, fake.Device()), Ramp(16));
    add.Enqueue(array);
    EXPECT_EQ(Read(array), Ramp(16, static_cast<float>(addend)));
    // On NVIDIA, a new program's machine code is tried once before it is stored.
    const int trials = IsNvidia(fake.Device()) ? add.ProgramsCompiled() : 0;
    return {add.ProgramsCompiled(), fake.Calls("clCreateProgramWithBinary") - trials};
  }

  static constexpr Start kCold{1, 0};
  static constexpr Start kWarm{0, 1};

  ScratchFolder root_;
  std::string folder_ = root_.PathOf("not yet/there");
};

TEST_F(Cache, IsKeyedByOptionsDeviceAndDriver) {
  EXPECT_EQ(StartAfresh(), kCold);
  EXPECT_EQ(StartAfresh({}, 2), kCold);
  EXPECT_EQ(StartAfresh({.gpu = "Mali"}), kCold);
  EXPECT_EQ(StartAfresh({.driver_version = "next"}), kCold);
  EXPECT_EQ(StartAfresh(), kWarm);
  EXPECT_EQ(StartAfresh({.gpu = "Mali"}), kWarm);
}

TEST_F(Cache, DropsTheOldestProgramsPastItsBoundAndNothingElse) {
  const fs::path folder = folder_;
  fs::create_directories(folder);
  int days = 0;
  for (const char* name : {"000000000000000a.program", "000000000000000b.program",
                           "000000000000000c.tuning", "the-apps-own.program"}) {
    std::ofstream(folder / name).put('x');
    fs::resize_file(folder / name, 200 << 20);
    fs::last_write_time(folder / name,
                        fs::file_time_type::clock::now() - std::chrono::days(++days));
  }
  EXPECT_EQ(StartAfresh(), kCold);
  EXPECT_EQ(StartAfresh(), kWarm);
  EXPECT_FALSE(fs::exists(folder / "000000000000000b.program"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 4);
}

TEST_F(Cache, RepairsItselfWithoutShowingTheDriverBadBytes) {
  StartAfresh();
  std::string bytes = ReadOnlyFile();
  bytes[bytes.size() - 100] ^= 1;
  ReplaceOnlyFile(bytes);
  EXPECT_EQ(StartAfresh(), kCold);
  EXPECT_EQ(StartAfresh(), kWarm);
}

TEST_F(Cache, HoldsMachineCodeOnNvidiaUnlessTheDriverRefusesIt) {
  if (!IsNvidia(kOpenCL)) GTEST_SKIP() << "needs NVIDIA";
  StartAfresh();
  EXPECT_THAT(ReadOnlyFile(), ::testing::HasSubstr("\177ELF"));
  EXPECT_EQ(StartAfresh(), kWarm);

  fs::remove_all(folder_);
  StartAfresh({}, 1, "clCreateProgramWithBinary");
  EXPECT_THAT(ReadOnlyFile(), ::testing::HasSubstr(".entry add"));
  EXPECT_EQ(StartAfresh(), kWarm);
}

TEST_F(Cache, RebuildsABinaryThatTheDriverRefuses) {
  StartAfresh();
  EXPECT_EQ(StartAfresh({}, 1, "clCreateProgramWithBinary").compiled, 1);
}

TEST_F(Cache, InAPlanGivesTheDriverBinariesOnlyIfNativeCodeIsAllowed) {
  const Model source = AddOne({16});
  const std::string plan = root_.PathOf("m.tplan");
  {
    const FakeOpenCL fake({.own_context = true});
    source.SavePlan(plan, {.device = fake.Device()});
  }
  const auto start = [&](bool is_allowed, const char* driver, const char* note) {
    const FakeOpenCL fake({.driver_version = driver, .own_context = true});
    Executor executor(Model::Load(plan, {.allow_native_code = is_allowed}),
                      {.device = fake.Device()});
    EXPECT_TRUE(RunsCorrectly(executor, source, {16}));
    EXPECT_EQ(executor.Notes().size(), note == nullptr ? 0 : 1);
    for (const std::string& text : executor.Notes()) EXPECT_THAT(text, ::testing::HasSubstr(note));
    return Start{executor.ProgramsCompiled(), fake.Calls("clCreateProgramWithBinary")};
  };
  EXPECT_EQ(start(true, "", nullptr), kWarm);
  EXPECT_EQ(start(false, "", "not allowed, so the programs are rebuilt from source"), kCold);
  EXPECT_EQ(start(true, "next", "no binaries of them that this device and driver take"), kCold);

  std::string bytes = root_.Read("m.tplan");
  bytes[bytes.size() - 100] ^= 1;
  EXPECT_ERROR(Model::Load(bytes.data(), bytes.size(), {.allow_native_code = true}), kInvalidModel,
               "'PROG' is damaged");
}

TEST_F(Cache, StoresAProgramThatTheProcessHadBuiltAlready) {
  const AddKernel without_cache(kOpenCL);
  EXPECT_EQ(AddKernel(kOpenCL, folder_).ProgramsCompiled(), 0);
  EXPECT_EQ(StartAfresh(), kWarm);
}

TEST_F(Cache, NoticesEveryCutAndEveryChangedByte) {
  const DiskCache cache(folder_, {});
  cache.Store("tuning", "key", "the blob");
  const std::string whole = ReadOnlyFile();
  for (size_t i = 0; i < whole.size(); ++i) {
    ReplaceOnlyFile(whole.substr(0, i));
    EXPECT_EQ(cache.Load("tuning", "key"), std::nullopt) << "cut at " << i;
    std::string changed = whole;
    changed[i] ^= 0x40;
    ReplaceOnlyFile(changed);
    EXPECT_EQ(cache.Load("tuning", "key"), std::nullopt) << "changed at " << i;
  }
  ReplaceOnlyFile(whole);
  EXPECT_EQ(cache.Load("tuning", "key"), "the blob");
  EXPECT_EQ(cache.Load("tuning", "other key"), std::nullopt);
}

TEST_F(Cache, AFolderThatCannotBeWrittenOnlyCostsTime) {
  StartAfresh();
  chmod(folder_.c_str(), 0500);
  EXPECT_EQ(StartAfresh(), kWarm);
  EXPECT_EQ(StartAfresh({}, 2), kCold);
  chmod(folder_.c_str(), 0700);

  // Permissions do not stop root, but a file in the folder's place does.
  folder_ = Files().at(0) / "below a file";
  EXPECT_EQ(StartAfresh(), kCold);
}

TEST_F(Cache, TwoWritersNeverMixTheirBytes) {
  const auto write_and_read = [&](char letter) {
    const DiskCache cache(folder_, {});
    for (int round = 0; round < 20; ++round) {
      cache.Store("tuning", "key", std::string(20000, letter));
      const std::string blob = cache.Load("tuning", "key").value_or("");
      EXPECT_TRUE(blob == std::string(20000, 'a') || blob == std::string(20000, 'b'));
    }
  };
  std::thread other(write_and_read, 'a');
  write_and_read('b');
  other.join();
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(Cache, BuildsRequestsTogetherAndReportsFailuresToWhoeverAsks) {
  FakeOpenCL fake({.own_context = true});
  opencl::ProgramCache programs(opencl::Device::Get(fake.Device().device_id), "");
  const std::string broken = "kernel void broken() { no_such_name; }";
  programs.Request(AddKernel::kSource, "-DADDEND=1");
  programs.Request(broken, "");
  programs.Request(AddKernel::kSource, "-DADDEND=2");
  EXPECT_EQ(programs.ProgramsCompiled(), 0);

  uint64_t reported = 0;
  programs.BuildRequested([&](std::string_view, uint64_t done, uint64_t total) {
    EXPECT_EQ(total, 3);
    reported = done;
    return true;
  });
  EXPECT_EQ(reported, 3);
  EXPECT_NE(programs.Get(AddKernel::kSource, "-DADDEND=2"), nullptr);
  EXPECT_EQ(programs.ProgramsCompiled(), 2);
  EXPECT_ERROR(programs.Get(broken, ""), kDevice, "no_such_name");

  programs.Request(AddKernel::kSource, "-DADDEND=3");
  EXPECT_ERROR(programs.BuildRequested([](auto...) { return false; }), kCancelled, "cancelled");
}

}  // namespace
}  // namespace tensorrt::test
