#include "web/helper_threads.h"

#include <atomic>
#include <cstdint>

namespace tensorrt::web {
namespace {

// The fields of `gate`: the helpers inside, whether more may enter, and the number of the job.
constexpr uint32_t kInside = 0xff;
constexpr uint32_t kOpen = 0x100;
constexpr uint32_t kRound = 0x200;

// A millisecond or so, which spans the gap between two kernels.
constexpr int kPolls = 1 << 20;

alignas(128) std::atomic<uint32_t> gate;
alignas(128) std::atomic<int> sleepers;
std::atomic<int> helpers;
void (*current_work)(void*, int);
void* current_job;

#ifdef __wasm__
void SleepWhile(uint32_t value) {
  __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&gate), static_cast<int>(value), -1);
}
void WakeAll() { __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&gate), UINT32_MAX); }
#else
void SleepWhile(uint32_t value) { gate.wait(value); }
void WakeAll() { gate.notify_all(); }
#endif

[[noreturn, gnu::noinline]] void Serve() {
  const int worker = ++helpers;
  for (uint32_t round = 0;;) {
    uint32_t seen = gate.load();
    for (int polls = 0; seen / kRound == round; seen = gate.load()) {
      if (++polls < kPolls) continue;
      ++sleepers;
      SleepWhile(seen);
      --sleepers;
    }
    round = seen / kRound;
    while ((seen & kOpen) != 0 && !gate.compare_exchange_weak(seen, seen + 1)) {
    }
    if ((seen & kOpen) == 0) continue;
    current_work(current_job, worker);
    --gate;
  }
}

}  // namespace

void ShareWork(int /*count*/, void (*work)(void*, int), void* job) {
  current_work = work;
  current_job = job;
  gate += kRound + kOpen;
  if (sleepers > 0) WakeAll();
  work(job, 0);
  gate -= kOpen;
  // A page's own thread may not sleep.
  while ((gate & kInside) != 0) {
  }
}

void EnterHelper([[maybe_unused]] void* stack) {
#ifdef __wasm__
  asm volatile(
      ".globaltype __stack_pointer, i32\nlocal.get %0\nglobal.set __stack_pointer" ::"r"(stack));
#endif
  Serve();
}

}  // namespace tensorrt::web
