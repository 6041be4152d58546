#include "cpu/threads/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "os/process.h"
#include "os/processor.h"

namespace tensorrt::cpu {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// Twice the usual line, since processors fetch lines in pairs.
constexpr size_t kCacheLine = 128;

/// Polls for at most `patience`. It soon starts to offer its core to other threads, since on a
/// crowded machine the awaited one may be among them.
template <typename Condition>
bool SpinUntil(microseconds patience, const Condition& condition) {
  if (condition()) return true;
  const Clock::time_point start = Clock::now();
  for (;;) {
    for (int i = 0; i < 32; ++i) {
      os::Pause();
      if (condition()) return true;
    }
    const Clock::duration waited = Clock::now() - start;
    if (waited > patience) return false;
    if (waited > microseconds(20)) std::this_thread::yield();
  }
}

}  // namespace

/// The tasks of one ParallelFor. Any one worker would finish them all, so nobody waits for a thread
/// that is asleep, descheduled or lost in a fork.
class ThreadPool::Job {
 public:
  using Task = FunctionRef<void(int64_t, int)>;

  explicit Job(int threads) : shares_(threads) {}

  void Assign(int64_t count, int workers, const Task& task) {
    task_ = &task;
    workers_ = workers;
    for (int i = 0; i < workers; ++i) {
      shares_[i].next.store(count * i / workers, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / workers;
    }
  }

  void Work(int worker) noexcept {
    if (worker >= workers_) return;
    for (int i = 0; i < workers_; ++i) {
      Share& share = shares_[(worker + i) % workers_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(index, worker);
      }
    }
  }

 private:
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  const Task* task_ = nullptr;
  int workers_ = 0;
  std::vector<Share> shares_;
};

/// The pool's own threads. They may join a job while its gate is open. Each says so in a cache line
/// of its own, since taking turns at one counter would last longer than a small kernel.
class ThreadPool::Helpers {
 public:
  Helpers(Job& job, int count)
      : job_(job),
        patience_(std::min(microseconds(500), microseconds(4000) / count)),
        seats_(count) {
    threads_.reserve(count);
    try {
      for (int i = 1; i <= count; ++i) threads_.emplace_back([this, i] { Serve(i); });
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that started share the work.
    }
  }

  ~Helpers() {
    gate_.fetch_or(kStop);
    Wake(opened_);
    for (std::thread& thread : threads_) thread.join();
  }

  bool AnyAsleep() const { return opened_.sleepers.load() > 0; }
  bool Inherited() const { return os::ProcessId() != process_; }

  void RunJob() {
    gate_.fetch_add(kRound + kOpen);
    Wake(opened_);
    job_.Work(0);
    gate_.fetch_sub(kOpen);
    Await(emptied_, [this] {
      return std::ranges::none_of(seats_, [](const Seat& seat) { return seat.taken.load(); });
    });
  }

 private:
  // The fields of `gate_`: two flags, and the number of the job.
  static constexpr uint64_t kOpen = 1;
  static constexpr uint64_t kStop = 2;
  static constexpr uint64_t kRound = 4;

  struct alignas(kCacheLine) Seat {
    std::atomic<bool> taken{false};
  };

  struct Event {
    std::atomic<int> sleepers{0};
    std::condition_variable signal;
  };

  template <typename Condition>
  void Await(Event& event, const Condition& condition) {
    if (SpinUntil(patience_, condition)) return;
    // Counted for as long as it may hold the mutex, which a fork would leave locked.
    event.sleepers.fetch_add(1);
    {
      std::unique_lock lock(mutex_);
      event.signal.wait(lock, condition);
    }
    event.sleepers.fetch_sub(1);
  }

  void Wake(Event& event) {
    if (event.sleepers.load() == 0) return;
    // Once the mutex is free, a sleeper is either waiting or will see the new state.
    mutex_.lock();
    mutex_.unlock();
    event.signal.notify_all();
  }

  void Serve(int worker) {
    for (uint64_t gate = 0; (gate & kStop) == 0;) {
      const uint64_t round = gate / kRound;
      Await(opened_, [&] {
        gate = gate_.load();
        return gate / kRound != round || (gate & kStop) != 0;
      });
      // Either this thread sees the gate closed, or the caller sees the seat taken.
      std::atomic<bool>& taken = seats_[worker - 1].taken;
      taken.store(true);
      gate = gate_.load();
      if ((gate & kOpen) != 0) job_.Work(worker);
      taken.store(false);
      Wake(emptied_);
    }
  }

  Job& job_;
  const microseconds patience_;
  const int process_ = os::ProcessId();
  std::vector<Seat> seats_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  Event opened_;
  Event emptied_;
  alignas(kCacheLine) std::atomic<uint64_t> gate_{0};
};

ThreadPool::ThreadPool(int threads, tensorrt::ParallelFor external)
    : threads_(threads), external_(std::move(external)), job_(std::make_unique<Job>(threads)) {}

ThreadPool::~ThreadPool() { AbandonInheritedHelpers(); }

void ThreadPool::AbandonInheritedHelpers() {
  // Destroying them would wait for threads that this process does not have.
  if (helpers_ != nullptr && helpers_->Inherited()) std::ignore = helpers_.release();
}

void ThreadPool::ParallelFor(int64_t count, FunctionRef<void(int64_t, int)> task) {
  const int workers = static_cast<int>(std::min<int64_t>(count, threads_));
  if (workers <= 1) {
    for (int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  job_->Assign(count, workers, task);
  if (external_) {
    const auto work = [](void* job, int worker) { static_cast<Job*>(job)->Work(worker); };
    external_(workers, work, job_.get());
    return;
  }
  // Only sleepers make a job touch the mutex, and waking them costs a system call anyway.
  if (helpers_ != nullptr && helpers_->AnyAsleep()) AbandonInheritedHelpers();
  if (helpers_ == nullptr) helpers_ = std::make_unique<Helpers>(*job_, threads_ - 1);
  helpers_->RunJob();
}

void ThreadPool::ParallelRanges(int64_t count, int64_t cost,
                                FunctionRef<void(int64_t, int64_t, int)> task) {
  constexpr int64_t kLeastRangeCost = 16384;  // About two microseconds.
  constexpr int64_t kRangesPerThread = 4;
  if (count <= 0) return;
  const int64_t least_items = std::max<int64_t>(1, kLeastRangeCost / std::max<int64_t>(cost, 1));
  int64_t ranges = std::min(count / least_items, kRangesPerThread * threads_);
  if (ranges <= 1 || threads_ == 1) return task(0, count, 0);
  if (ranges > threads_) ranges -= ranges % threads_;
  ParallelFor(ranges, [&](int64_t i, int worker) {
    task(count * i / ranges, count * (i + 1) / ranges, worker);
  });
}

}  // namespace tensorrt::cpu
