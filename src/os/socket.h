#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

// TCP sockets. None of them blocks, or passes to a program that the process starts. Except on
// Windows, a pipe or a serial line can stand in for one. Seconds may be infinite.

namespace tensorrt::os {

/// Owns a socket.
class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor();

  int Get() const { return descriptor_; }
  bool IsValid() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

/// Why this thread's last call here failed, and whether it would only have had to wait.
std::string SocketProblem();
bool ShouldRetry();

/// Each of these is invalid on failure. The first two then set `problem`.
Descriptor ListenOn(const std::string& host, int port, std::string& problem);
Descriptor ConnectTo(const std::string& host, int port, double seconds, std::string& problem);
Descriptor Accept(int listener);
Descriptor Duplicate(int descriptor);

/// What is sent to `writer` makes `reader` readable.
bool MakePair(Descriptor& reader, Descriptor& writer);

int LocalPort(int socket);

/// "127.0.0.1:49152", or an empty string.
std::string PeerName(int socket);

/// These return how many of the bytes they have moved, or -1. `Send` raises no signal, and may be
/// called from a signal's handler.
int64_t Receive(int descriptor, void* data, size_t bytes);
int64_t Send(int descriptor, const void* data, size_t bytes);

struct Watch {
  enum Event { kReadable, kWritable, kHungUp };

  int descriptor = -1;  ///< A negative one is never ready.
  Event event = kReadable;
  bool is_ready = false;  ///< Also set by an error, which the next transfer then reports.
};

/// Until one of them is ready, or the time is over. False on failure.
bool Wait(std::span<Watch> watches, double seconds);

}  // namespace tensorrt::os
