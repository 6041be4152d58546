#include "os/process.h"

#include <algorithm>
#include <bit>

#include "os/windows/win32.h"

namespace tensorrt::os {

int ProcessId() { return static_cast<int>(GetCurrentProcessId()); }

// Windows sets no thread apart.
bool IsMainThread() { return false; }

void CallInForkedChild(void (*)()) {}

std::string TrustedVariable(const char* name) {
  return ToUtf8(FilledBy([&](wchar_t* to, DWORD room) {
    return GetEnvironmentVariableW(ToWide(name).c_str(), to, room);
  }));
}

int AvailableCpus() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  // A process that spans several groups of 64 processors has no mask.
  if (allowed != 0) return std::popcount(allowed);
  return std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

}  // namespace tensorrt::os
