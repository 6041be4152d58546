#include "cpu/threads/thread_pool.h"

#include <gtest/gtest.h>
#include <tensorrt/error.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "cpu/backend.h"
#include "support/system.h"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace tensorrt::cpu {
namespace {

using test::LiveThreads;
using namespace std::chrono_literals;

// Whether each task runs once, and on a worker that nothing else is using.
bool RunsEveryTaskOnce(ThreadPool& pool, int count) {
  std::vector<int> runs(count);
  std::vector<std::atomic<bool>> busy(std::min(count, pool.Threads()));
  std::atomic<bool> exclusive = true;
  pool.ParallelFor(count, [&](int64_t index, int worker) {
    if (busy.at(worker).exchange(true)) exclusive = false;
    ++runs[index];
    busy[worker] = false;
  });
  return exclusive && std::count(runs.begin(), runs.end(), 1) == count;
}

// Whether all the threads take part: each task waits for the others to start.
bool RunsSideBySide(ThreadPool& pool) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  std::atomic<int> started = 0;
  std::atomic<int> met = 0;
  pool.ParallelFor(pool.Threads(), [&](int64_t, int) {
    ++started;
    while (started < pool.Threads() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (started == pool.Threads()) ++met;
  });
  return met == pool.Threads();
}

TEST(ThreadPool, RunsEveryTaskOnce) {
  for (int threads : {1, 2, 3, 16}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 2000; ++round) {
      ASSERT_TRUE(RunsEveryTaskOnce(pool, round % 70)) << threads << " threads, round " << round;
    }
  }
}

TEST(ThreadPool, RangesCoverTheWork) {
  ThreadPool pool(3);
  for (int count : {0, 1, 5, 1000}) {
    for (int64_t cost : {0, 100, 1 << 30}) {
      std::vector<int> runs(count);
      pool.ParallelRanges(count, cost, [&](int64_t begin, int64_t end, int) {
        for (int64_t i = begin; i < end; ++i) ++runs[i];
      });
      EXPECT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPool, StartsThreadsOnlyForWorkThatRepaysThem) {
  const int64_t before = LiveThreads();
  ThreadPool pool(4);
  int ranges = 0;
  pool.ParallelRanges(1000, 1, [&](int64_t, int64_t, int) { ++ranges; });
  EXPECT_EQ(ranges, 1);
  EXPECT_LE(LiveThreads(), before);
  EXPECT_TRUE(RunsSideBySide(pool));
}

TEST(ThreadPool, SleepsWhenIdleAndWakesAgain) {
  ThreadPool pool(8);
  ASSERT_TRUE(RunsSideBySide(pool));
  const double start = test::ProcessorSeconds();
  std::this_thread::sleep_for(1s);
  EXPECT_LT(test::ProcessorSeconds() - start, 0.01);
  EXPECT_TRUE(RunsSideBySide(pool));
}

TEST(ThreadPool, WaitsForASlowHelper) {
  ThreadPool pool(2);
  std::atomic<bool> helper_started = false;
  bool helper_finished = false;
  pool.ParallelFor(2, [&](int64_t, int worker) {
    while (worker == 0 && !helper_started) std::this_thread::yield();
    if (worker == 0 || helper_started.exchange(true)) return;
    std::this_thread::sleep_for(20ms);
    helper_finished = true;
  });
  EXPECT_TRUE(helper_finished);
}

TEST(ThreadPool, EightPoolsStartTogether) {
  const auto backend = CreateBackend({.threads = 3});
  std::atomic<int> failures = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const auto queue = backend->CreateQueue();
      for (int i = 0; i < 500; ++i) failures += !RunsEveryTaskOnce(ThreadPool::Of(*queue), 40);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(failures, 0);
}

TEST(ThreadPool, UsesTheAppsPoolInsteadOfItsOwn) {
  int calls = 0;
  const auto backwards = [&](int count, void (*task)(void*, int), void* context) {
    ++calls;
    while (count-- > 0) task(context, count);
  };
  const int64_t before = LiveThreads();
  const auto queue = CreateBackend({.threads = 4, .parallel_for = backwards})->CreateQueue();
  EXPECT_TRUE(RunsEveryTaskOnce(ThreadPool::Of(*queue), 100));
  EXPECT_EQ(calls, 1);
  EXPECT_LE(LiveThreads(), before);
}

#ifndef _WIN32
TEST(ThreadPool, AForkedChildCanUseAndDestroyIt) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot follow threads that start after a fork";
#endif
  auto pool = std::make_unique<ThreadPool>(3);
  for (const auto pause : {0ms, 50ms}) {  // The helpers are spinning, or asleep.
    for (bool use : {false, true}) {
      ASSERT_TRUE(RunsSideBySide(*pool));
      std::this_thread::sleep_for(pause);
      const pid_t child = fork();
      if (child == 0) {
        alarm(30);
        const bool works = !use || RunsEveryTaskOnce(*pool, 100);
        pool.reset();
        _exit(works ? 0 : 1);
      }
      int status = -1;
      ASSERT_EQ(waitpid(child, &status, 0), child);
      EXPECT_EQ(status, 0) << "pause " << pause.count() << " ms, used " << use;
    }
  }
}
#endif

TEST(ThreadCount, RejectsNonsense) {
  EXPECT_THROW(CreateBackend({.threads = -1}), Error);
  EXPECT_THROW(CreateBackend({.threads = 1 << 30}), Error);
}

TEST(ThreadCount, FollowsAffinity) {
  test::OnOneProcessor(
      [] { EXPECT_EQ(ThreadPool::Of(*CreateBackend({})->CreateQueue()).Threads(), 1); });
}

}  // namespace
}  // namespace tensorrt::cpu
