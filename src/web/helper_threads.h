#pragma once

namespace tensorrt::web {

/// An executor's `ParallelFor`, for the CPU backend: any one call of `work` finishes all that the
/// others have not begun. So the caller waits for no helper that is asleep.
void ShareWork(int count, void (*work)(void*, int), void* job);

/// What a helper runs for good, given the top of a stack of its own.
[[noreturn]] void EnterHelper(void* stack);

}  // namespace tensorrt::web
