#include "os/socket.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "os/posix/socket_calls.h"

namespace tensorrt::os {
namespace {

#ifdef __APPLE__

// Apple's systems take these settings only once the socket exists.
constexpr int kSocketFlags = 0;

int Configured(int socket) {
  if (socket < 0) return socket;
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, O_NONBLOCK);
  return socket;
}

int AcceptConfigured(int listener) { return Configured(accept(listener, nullptr, nullptr)); }

ssize_t WriteWithoutSignal(int descriptor, const void* data, size_t bytes) {
  fcntl(descriptor, F_SETNOSIGPIPE, 1);
  return write(descriptor, data, bytes);
}

#else

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

int Configured(int socket) { return socket; }
int AcceptConfigured(int listener) { return accept4(listener, nullptr, nullptr, kSocketFlags); }

// Pipes have no MSG_NOSIGNAL, and a pipe whose reader has gone must not end the process.
ssize_t WriteWithoutSignal(int descriptor, const void* data, size_t bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t count = write(descriptor, data, bytes);
  const int error = errno;
  if (count < 0 && error == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return count;
}

#endif

}  // namespace

int NewSocket(int family, int type) { return Configured(socket(family, type | kSocketFlags, 0)); }
int AcceptSocket(int listener) { return AcceptConfigured(listener); }

Descriptor Duplicate(int descriptor) { return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

bool MakePair(Descriptor& reader, Descriptor& writer) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | kSocketFlags, 0, ends) != 0) return false;
  reader = Descriptor(Configured(ends[0]));
  writer = Descriptor(Configured(ends[1]));
  return true;
}

int64_t Receive(int descriptor, void* data, size_t bytes) {
  return read(descriptor, data, std::min<size_t>(bytes, INT_MAX));
}

int64_t Send(int descriptor, const void* data, size_t bytes) {
  const ssize_t count =
      send(descriptor, data, std::min<size_t>(bytes, INT_MAX), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count >= 0 || errno != ENOTSOCK) return count;
  // The descriptor may be a blocking one, and a pipe with room promises no more than PIPE_BUF.
  return WriteWithoutSignal(descriptor, data, std::min<size_t>(bytes, PIPE_BUF));
}

}  // namespace tensorrt::os
