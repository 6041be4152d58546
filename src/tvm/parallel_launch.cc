#include "tvm/parallel_launch.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "cpu/threads/thread_pool.h"
#include "device/dltensor.h"

namespace tensorrt::tvm {
namespace {

using Clock = std::chrono::steady_clock;

struct Team {
  TaskGroup group;
  int threads = 1;  ///< That are sure to run tasks at the same time.
  std::atomic<int64_t> arrivals = 0;
  std::atomic<bool> has_failed = false;

  std::atomic<int> joined = 0;
  std::atomic<bool> is_complete = false;
};

// A pool does not promise that its tasks run at the same time: it may be the app's own, or short of
// threads. So tasks that may wait for each other go to just the threads that turn up. Returns this
// thread's place among them, or -1 if it is too late.
int Join(Team& team, int invited) {
  constexpr int kClosed = 1 << 30;
  const int place = team.joined++;
  if (place >= kClosed) return -1;
  if (place == 0) {
    const bool can_choose = team.group.tasks == 0;
    const auto deadline = Clock::now() + std::chrono::milliseconds(can_choose ? 1 : 2000);
    while (team.joined < invited && Clock::now() < deadline) std::this_thread::yield();
    team.threads = team.joined.exchange(kClosed);
    if (can_choose) team.group.tasks = team.threads;
    team.is_complete = true;
  }
  while (!team.is_complete) std::this_thread::yield();
  return place;
}

}  // namespace

bool LaunchTasks(const Caller::Context& context, Task task, void* data, int count) {
  Caller& caller = *context.caller;
  Team team{{&team, std::max(count, 0)}};
  int32_t& tasks = team.group.tasks;
  const auto run = [&](int64_t index, int worker) {
    const Caller::Context inner{&caller, worker, /*is_in_task=*/true};
    const Caller::Scope scope(inner);
    if (task(static_cast<int>(index), &team.group, data) != 0) team.has_failed = true;
  };

  if (context.is_in_task || !IsHost(caller.Device())) {
    tasks = std::max(tasks, 1);
    for (int index = 0; index < tasks; ++index) run(index, context.worker);
    return !team.has_failed;
  }
  cpu::ThreadPool& pool = cpu::ThreadPool::Of(caller.GetQueue());
  if (caller.GetLibrary().UsesBarriers()) {
    const int invited = tasks > 0 ? std::min(tasks, pool.Threads()) : pool.Threads();
    pool.ParallelFor(invited, [&](int64_t, int worker) {
      for (int i = Join(team, invited); i >= 0 && i < tasks; i += team.threads) run(i, worker);
    });
  } else {
    if (tasks == 0) tasks = pool.Threads();
    pool.ParallelFor(tasks, run);
  }
  return !team.has_failed;
}

bool WaitAtBarrier(const TaskGroup& group) {
  auto& team = *static_cast<Team*>(group.barrier);
  if (group.tasks > team.threads) {
    Fail(ErrorCode::kUnsupported, "{} tasks meet at a barrier, but only {} can run at once",
         group.tasks, team.threads);
  }
  const int64_t all_arrived = (team.arrivals++ / group.tasks + 1) * group.tasks;
  while (team.arrivals < all_arrived) {
    if (team.has_failed) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace tensorrt::tvm
