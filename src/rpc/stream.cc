#include "rpc/stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/error.h"

namespace tensorrt::rpc {
namespace {

constexpr size_t kBytesPerTimeout = 64 << 10;

}  // namespace

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void FailOnSocket(std::string_view action) {
  Fail(ErrorCode::kIo, "cannot {}: {}", action, os::SocketProblem());
}

Stream::Stream(int input, int output, double timeout_seconds, int stop, double deadline)
    : input_(input),
      output_(output),
      stop_(stop),
      timeout_seconds_(LimitOf(timeout_seconds)),
      deadline_(deadline) {
  BeginMessage();
}

bool Stream::AwaitMessage(double seconds) {
  if (buffer_begin_ == buffer_end_) {
    if (!Poll(input_, os::Watch::kReadable, LimitOf(seconds))) {
      Abort(fmt::format("the other side has been silent for {} s", seconds));
    }
    BeginMessage();
    buffer_begin_ = buffer_end_ = 0;
    buffer_end_ = ReceiveSome(buffer_, sizeof buffer_);
  }
  BeginMessage();
  return buffer_begin_ < buffer_end_;
}

void Stream::BeginMessage() {
  patience_seconds_ = timeout_seconds_;
  bytes_to_more_patience_ = kBytesPerTimeout;
}

void Stream::Receive(void* data, size_t bytes) {
  auto* next = static_cast<std::byte*>(data);
  while (bytes > 0) {
    size_t count = 0;
    if (buffer_begin_ == buffer_end_ && bytes >= sizeof buffer_) {
      count = ReceiveSome(next, bytes);
    } else {
      if (buffer_begin_ == buffer_end_) {
        buffer_end_ = ReceiveSome(buffer_, sizeof buffer_);
        buffer_begin_ = 0;
      }
      count = std::min(bytes, buffer_end_ - buffer_begin_);
      std::memcpy(next, buffer_ + buffer_begin_, count);
      buffer_begin_ += count;
    }
    if (count == 0) Abort("the other side closed the connection within a packet");
    next += count;
    bytes -= count;
  }
}

void Stream::Send(const void* data, size_t bytes) {
  const auto* next = static_cast<const std::byte*>(data);
  while (bytes > 0) {
    Await(output_, os::Watch::kWritable);
    const int64_t count = os::Send(output_, next, bytes);
    if (count < 0 && os::ShouldRetry()) continue;
    if (count < 0) Abort("the connection is lost: " + os::SocketProblem());
    NoteProgress(count);
    next += count;
    bytes -= count;
  }
}

void Stream::CheckPeerWaits(double pause_seconds) {
  if (Poll(input_, os::Watch::kHungUp, pause_seconds)) Abort("the other side has left");
}

void Stream::Abort(std::string_view reason) {
  is_aborted_ = true;
  Fail(ErrorCode::kIo, "{}", reason);
}

bool Stream::Poll(int descriptor, os::Watch::Event event, double seconds) {
  const double end = std::min(Now() + seconds, deadline_);
  os::Watch watches[] = {{descriptor, event}, {stop_}};
  if (!os::Wait(watches, end - Now()))
    Abort("cannot wait for the other side: " + os::SocketProblem());
  if (watches[1].is_ready) Abort("the server is stopping");
  if (Now() >= deadline_) Abort("the time that the client set for its session is over");
  return watches[0].is_ready;
}

void Stream::Await(int descriptor, os::Watch::Event event) {
  const double start = Now();
  if (!Poll(descriptor, event, patience_seconds_)) {
    Abort(fmt::format("the other side has stalled within a packet for {} s", timeout_seconds_));
  }
  patience_seconds_ -= Now() - start;
}

void Stream::NoteProgress(size_t bytes) {
  if (bytes >= bytes_to_more_patience_) return BeginMessage();
  bytes_to_more_patience_ -= bytes;
}

// Returns 0 at the end of the input.
size_t Stream::ReceiveSome(void* data, size_t bytes) {
  while (true) {
    Await(input_, os::Watch::kReadable);
    const int64_t count = os::Receive(input_, data, bytes);
    if (count < 0 && os::ShouldRetry()) continue;
    if (count < 0) Abort("the connection is lost: " + os::SocketProblem());
    NoteProgress(count);
    return count;
  }
}

}  // namespace tensorrt::rpc
