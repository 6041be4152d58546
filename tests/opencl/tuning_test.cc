#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "gpu/tuning/tuner.h"
#include "opencl/models.h"
#include "opencl/opencl_fixture.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

// One process's tuner, with a kernel of three variants.
struct Session {
  Session(const std::string& folder, double seconds)
      : options{.tune_seconds = seconds}, disk(folder, "a device"), tuner(options, disk) {}

  size_t Choose(const std::string& key, const std::vector<double>& times) {
    return tuner.Choose(key, variants, [&](size_t variant) {
      ++measurements;
      return times[variant];
    });
  }

  ExecutorOptions options;
  gpu::DiskCache disk;
  gpu::Tuner tuner;
  std::vector<std::string> variants{"a", "b", "c"};
  int measurements = 0;
};

constexpr double kAmple = 1000;

TEST(Tuner, MeasuresNothingWithoutABudget) {
  Session session("", 0);
  EXPECT_EQ(session.Choose("kernel", {3, 2, 1}), 0);
  EXPECT_EQ(session.measurements, 0);
}

TEST(Tuner, TakesTheFastestThatRunsUnlessItWinsByNoise) {
  Session session("", kAmple);
  EXPECT_EQ(session.Choose("first", {3, 1, 2}), 1);
  EXPECT_EQ(session.Choose("second", {INFINITY, INFINITY, 9}), 2);
  EXPECT_EQ(session.Choose("third", {100, 99.5, 101}), 0);
  EXPECT_EQ(session.Choose("first", {1, 2, 3}), 1);
  EXPECT_EQ(session.measurements, 9);
}

TEST(Tuner, RemembersAcrossProcessesWhileTheVariantExists) {
  const ScratchFolder folder;
  Session(folder.Path(), kAmple).Choose("kernel", {3, 2, 1});

  for (const double seconds : {0.0, kAmple}) {
    Session later(folder.Path(), seconds);
    EXPECT_EQ(later.tuner.Expect("kernel"), "c");
    EXPECT_EQ(later.Choose("kernel", {1, 2, 3}), 2);
    EXPECT_EQ(later.measurements, 0);
  }

  Session upgraded(folder.Path(), kAmple);
  upgraded.variants.back() = "d";
  EXPECT_EQ(upgraded.Choose("kernel", {2, 1, 3}), 1);
}

TEST(Tuner, StopsWhenTimeRunsOutAndLetsALaterProcessFinish) {
  const ScratchFolder folder;
  Session hurried(folder.Path(), 1e-12);
  EXPECT_EQ(hurried.Choose("kernel", {3, 2, 1}), 0);
  EXPECT_EQ(hurried.Choose("another", {3, 2, 1}), 0);
  EXPECT_EQ(hurried.measurements, 1);
  EXPECT_EQ(Session(folder.Path(), kAmple).Choose("kernel", {3, 2, 1}), 2);
}

using Tuning = OpenCLTest;

TEST_F(Tuning, ReportsProgressKeepsResultsRightAndIsCached) {
  const Extents shape{1, 5, 9, 7};
  const Model model = ConvNet(shape);
  const ScratchFolder folder;
  std::vector<std::pair<uint64_t, uint64_t>> reports;
  const ExecutorOptions options{
      .device = kOpenCL,
      .cache_dir = folder.Path(),
      .tune_seconds = kAmple,
      .progress = [&](std::string_view stage, uint64_t done, uint64_t total) {
        if (stage == "tuning kernels") reports.emplace_back(done, total);
        return true;
      }};
  Executor tuned(model, options);
  EXPECT_TRUE(RunsCorrectly(tuned, model, shape));
  EXPECT_EQ(reports, (decltype(reports){{0, 2}, {1, 2}, {2, 2}}));

  reports.clear();
  const Executor cached(model, options);
  EXPECT_TRUE(reports.empty());
  EXPECT_EQ(cached.Placement().back().kernel, tuned.Placement().back().kernel);

  // A plan takes the results along, and they are no native code.
  model.SavePlan(folder.PathOf("m.tplan"), options);
  ExecutorOptions without_folder = options;
  without_folder.cache_dir.clear();
  const Executor shipped(Model::Load(folder.PathOf("m.tplan")), without_folder);
  EXPECT_TRUE(reports.empty());
  EXPECT_EQ(shipped.Placement().back().kernel, tuned.Placement().back().kernel);
}

TEST_F(Tuning, CanBeCancelled) {
  const ExecutorOptions options{.device = kOpenCL,
                                .tune_seconds = kAmple,
                                .progress = [](std::string_view stage, uint64_t, uint64_t) {
                                  return stage != "tuning kernels";
                                }};
  EXPECT_ERROR(Executor(ConvNet({1, 5, 9, 7}), options), kCancelled, "tuning");
}

}  // namespace
}  // namespace tensorrt::test
