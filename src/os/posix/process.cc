#include "os/process.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "os/posix/cgroup.h"

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/syscall.h>
#endif

namespace tensorrt::os {
namespace {

#if defined(__linux__)
bool IsPrivileged() { return getauxval(AT_SECURE) != 0; }
#elif defined(__APPLE__)
bool IsPrivileged() { return issetugid() != 0; }
#else
bool IsPrivileged() { return getuid() != geteuid() || getgid() != getegid(); }
#endif

}  // namespace

int ProcessId() { return getpid(); }

bool IsMainThread() {
#if defined(__linux__)
  return syscall(SYS_gettid) == getpid();
#elif defined(__APPLE__)
  return pthread_main_np() != 0;
#else
  return false;
#endif
}

void CallInForkedChild(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

std::string TrustedVariable(const char* name) {
  const char* value = IsPrivileged() ? nullptr : std::getenv(name);
  return value != nullptr ? value : "";
}

int AvailableCpus() {
  int count = 0;
  int limit = 0;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  limit = CgroupCpuLimit();
#endif
  if (count == 0) count = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return limit > 0 ? std::min(count, limit) : count;
}

}  // namespace tensorrt::os
