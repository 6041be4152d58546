#include "api/async_runner.h"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "os/process.h"

namespace tensorrt {

struct Completion::State {
  std::mutex mutex;
  std::condition_variable finished;
  std::atomic<bool> done{false};
  std::exception_ptr failure;
  int process = os::ProcessId();
};

bool Completion::IsDone() const { return state_->done; }

void Completion::Wait() const {
  if (!IsDone()) {
    if (state_->process != os::ProcessId()) {
      Fail(ErrorCode::kUnsupported, "the run was started before a fork, and goes on in the parent");
    }
    std::unique_lock lock(state_->mutex);
    state_->finished.wait(lock, [this] { return IsDone(); });
  }
  if (state_->failure) std::rethrow_exception(state_->failure);
}

struct AsyncRunner::Worker {
  std::mutex mutex;
  std::condition_variable changed;
  std::shared_ptr<Completion::State> current;  ///< Null while idle.
  std::function<void()> job;
  bool stopping = false;
  int process = os::ProcessId();
  std::thread thread;
};

AsyncRunner::AsyncRunner() = default;

AsyncRunner::~AsyncRunner() {
  AbandonWorkerAfterFork();
  if (worker_ == nullptr || !worker_->thread.joinable()) return;
  {
    const std::lock_guard lock(worker_->mutex);
    worker_->stopping = true;
  }
  worker_->changed.notify_all();
  worker_->thread.join();
}

void AsyncRunner::Prepare() {
  if (worker_ == nullptr) worker_ = std::make_unique<Worker>();
  if (!worker_->thread.joinable()) worker_->thread = std::thread(&AsyncRunner::Serve, this);
  next_ = std::make_shared<Completion::State>();
}

Completion AsyncRunner::Start(std::function<void()> job) {
  {
    const std::lock_guard lock(worker_->mutex);
    worker_->job = std::move(job);
    worker_->current = next_;
  }
  worker_->changed.notify_all();
  return Completion(std::move(next_));
}

void AsyncRunner::WaitUntilIdle() {
  AbandonWorkerAfterFork();
  if (worker_ == nullptr) return;
  std::unique_lock lock(worker_->mutex);
  worker_->changed.wait(lock, [this] { return worker_->current == nullptr; });
}

void AsyncRunner::Serve() {
  Worker& worker = *worker_;
  std::unique_lock lock(worker.mutex);
  while (true) {
    worker.changed.wait(lock, [&] { return worker.current != nullptr || worker.stopping; });
    if (worker.current == nullptr) return;
    Completion::State& state = *worker.current;
    lock.unlock();
    try {
      worker.job();
    } catch (...) {
      state.failure = std::current_exception();
    }
    {
      const std::lock_guard state_lock(state.mutex);
      state.done = true;
    }
    state.finished.notify_all();
    lock.lock();
    worker.current = nullptr;
    worker.changed.notify_all();
  }
}

// A child has neither the thread nor a usable state of its locks, so it must not even destroy them.
void AsyncRunner::AbandonWorkerAfterFork() {
  if (worker_ != nullptr && worker_->process != os::ProcessId())
    static_cast<void>(worker_.release());
}

}  // namespace tensorrt
