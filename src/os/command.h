#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

// What only a program may do, and a library may not.

namespace tensorrt::os {

/// Makes the standard streams carry UTF-8, and returns the arguments of `main` in UTF-8.
std::vector<std::string> StartCommand(int argc, char** argv);

/// Whether the standard error is a terminal that follows escape sequences.
bool ErrorsGoToTerminal();

/// From now on, Ctrl-C and its kin call `handler`, perhaps as a signal's handler.
void HandleStopRequests(void (*handler)(int));

/// Runs `work` in a child process, or in this one where the system cannot fork. The child is killed
/// if it outlasts by a second the hanging up of `socket`, or `is_stopping`. Throws unless it ends
/// by itself.
void RunApart(const std::function<void()>& work, int socket, const std::atomic<bool>& is_stopping);

}  // namespace tensorrt::os
