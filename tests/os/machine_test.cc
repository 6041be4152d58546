#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "os/memory.h"
#include "os/overflow.h"
#include "os/posix/cgroup.h"
#include "os/process.h"
#include "os/processor.h"
#include "support/scratch_folder.h"
#include "support/system.h"

namespace tensorrt::os {
namespace {

TEST(Overflow, ThePortableFormsAgreeWithTheCompilers) {
  constexpr int64_t kRoot = 3'037'000'500;  // The least whose square overflows.
  constexpr int64_t kEdges[] = {INT64_MIN, INT64_MIN + 1, -kRoot, -2,       -1, 0, 1,
                                2,         kRoot - 1,     kRoot,  INT64_MAX};
  for (const int64_t a : kEdges) {
    for (const int64_t b : kEdges) {
      int64_t portable = 0;
      int64_t native = 0;
      EXPECT_EQ(PortableAddOverflows(a, b, portable), AddOverflows(a, b, native)) << a << " " << b;
      EXPECT_EQ(portable, native);
      EXPECT_EQ(PortableMulOverflows(a, b, portable), MulOverflows(a, b, native)) << a << " " << b;
      EXPECT_EQ(portable, native);
    }
  }
}

#ifdef __x86_64__
TEST(Processor, HasWhatTheCompilerFinds) {
  EXPECT_EQ(Has(Feature::kSse42), __builtin_cpu_supports("sse4.2") != 0);
  EXPECT_EQ(Has(Feature::kAvx2), __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
  EXPECT_EQ(Has(Feature::kAvx512), __builtin_cpu_supports("avx512bw") != 0);
  EXPECT_EQ(Has(Feature::kAvx512Vnni), __builtin_cpu_supports("avx512vnni") != 0);
  EXPECT_FALSE(Has(Feature::kArmDotProduct));
  EXPECT_EQ(ProcessorVendor() == "GenuineIntel", __builtin_cpu_is("intel") != 0);
  EXPECT_EQ(ProcessorVendor() == "AuthenticAMD", __builtin_cpu_is("amd") != 0);
  EXPECT_NE(ProcessorName(), "");
}
#endif

TEST(Memory, IsCounted) { EXPECT_GT(MemoryBytes(), 64u << 20); }

TEST(Environment, HoldsAnyScript) {
  test::SetVariable("TENSORRT_TEST_VARIABLE", "模型");
  EXPECT_EQ(TrustedVariable("TENSORRT_TEST_VARIABLE"), "模型");
  test::SetVariable("TENSORRT_TEST_VARIABLE", nullptr);
  EXPECT_EQ(TrustedVariable("TENSORRT_TEST_VARIABLE"), "");
}

#ifdef __linux__
// `files` lie below the cgroup mount point.
int LimitWith(const std::string& groups, std::map<std::string, std::string> files) {
  const test::ScratchFolder root;
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, content] : files) {
    const auto path = std::filesystem::path("sys/fs/cgroup/" + name).lexically_normal();
    std::filesystem::create_directories(root.Path() / path.parent_path());
    root.Write(path.string(), content);
  }
  return CgroupCpuLimit(root.Path());
}

TEST(ThreadCount, FollowsCgroupQuotas) {
  EXPECT_EQ(LimitWith("0::/\n", {{"cpu.max", "max 100000\n"}}), 0);
  EXPECT_EQ(LimitWith("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2);
  EXPECT_EQ(LimitWith("0::/pod/app\n",
                      {{"pod/app/cpu.max", "800000 100000\n"}, {"pod/cpu.max", "300000 100000\n"}}),
            3);
  EXPECT_EQ(LimitWith("5:cpuset:/\n4:cpu,cpuacct:/docker/a1\n",
                      {{"cpu/cpu.cfs_quota_us", "50000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            1);
  EXPECT_EQ(LimitWith("4:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}}), 0);
  EXPECT_EQ(LimitWith("nonsense", {{"cpu.max", "5 0\n"}}), 0);
}
#endif

}  // namespace
}  // namespace tensorrt::os
