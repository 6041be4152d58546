#pragma once

#include <cstddef>
#include <limits>
#include <string_view>

#include "os/socket.h"

namespace tensorrt::rpc {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

/// The options' way to say "no limit" is 0.
inline double LimitOf(double seconds) { return seconds > 0 ? seconds : kForever; }

/// Seconds on the steady clock.
double Now();

/// Throws "cannot <action>: <why the last call of os/socket.h failed>".
[[noreturn]] void FailOnSocket(std::string_view action);

using os::Descriptor;

/// Bytes to and from a peer, over a socket, pipes or a serial line. It borrows the descriptors.
/// The peer may keep it waiting for `timeout_seconds` in all for each 64 KiB, so that a trickle of
/// bytes cannot hold it for long.
class Stream {
 public:
  /// Every wait also fails once `stop` is readable, or once `deadline` has passed.
  Stream(int input, int output, double timeout_seconds, int stop = -1, double deadline = kForever);

  /// Waits for a message to begin. False if the peer has closed its end instead.
  bool AwaitMessage(double seconds);
  void BeginMessage();

  void Receive(void* data, size_t bytes);
  void Send(const void* data, size_t bytes);

  /// For long work: pauses, and throws as soon as nobody waits for the result any more.
  void CheckPeerWaits(double pause_seconds);

  /// Throws, and marks the conversation as beyond repair.
  [[noreturn]] void Abort(std::string_view reason);
  bool IsAborted() const { return is_aborted_; }

 private:
  bool Poll(int descriptor, os::Watch::Event event, double seconds);
  void Await(int descriptor, os::Watch::Event event);
  void NoteProgress(size_t bytes);
  size_t ReceiveSome(void* data, size_t bytes);

  int input_;
  int output_;
  int stop_;
  bool is_aborted_ = false;
  double timeout_seconds_;
  double deadline_;
  double patience_seconds_ = 0;
  size_t bytes_to_more_patience_ = 0;

  // Saves a system call for each small field.
  std::byte buffer_[4096];
  size_t buffer_begin_ = 0;
  size_t buffer_end_ = 0;
};

}  // namespace tensorrt::rpc
