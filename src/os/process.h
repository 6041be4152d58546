#pragma once

#include <string>

#include "os/system.h"

namespace tensorrt::os {

int ProcessId();
bool IsMainThread();

/// Has `handler` called in the child of every fork, where the system has forks.
void CallInForkedChild(void (*handler)());

/// Whether a process that exits stops its other threads before it tears its libraries down.
inline constexpr bool kExitStopsThreadsFirst = kSystem == System::kWindows;

/// An environment variable. Empty in a privileged program, which must not load code or write files
/// where its caller says.
std::string TrustedVariable(const char* name);

/// How many threads can run at once, given the affinity mask and any quota. At least 1.
int AvailableCpus();

}  // namespace tensorrt::os
