#pragma once

// What os/socket.cc needs beyond the calls that all systems share.

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace tensorrt::os {

inline constexpr int kInterrupted = EINTR;
inline constexpr int kWouldBlock = EAGAIN;
inline constexpr int kConnecting = EINPROGRESS;
inline constexpr int kTimedOut = ETIMEDOUT;

inline constexpr int kListenerOption = SO_REUSEADDR;
inline constexpr int kKeepIntervalOption = TCP_KEEPINTVL;
inline constexpr int kKeepCountOption = TCP_KEEPCNT;
#ifdef __APPLE__
inline constexpr int kKeepIdleOption = TCP_KEEPALIVE;
inline constexpr short kHangUpEvent = POLLHUP;
#else
inline constexpr int kKeepIdleOption = TCP_KEEPIDLE;
inline constexpr short kHangUpEvent = POLLRDHUP;
#endif

inline void StartSockets() {}
int NewSocket(int family, int type);
int AcceptSocket(int listener);
inline void CloseSocket(int socket) { close(socket); }

inline int Poll(pollfd* polled, size_t count, int milliseconds) {
  return poll(polled, static_cast<nfds_t>(count), milliseconds);
}

inline int SocketError() { return errno; }
inline void SetSocketError(int error) { errno = error; }
inline std::string SocketErrorText(int error) { return std::generic_category().message(error); }
inline std::string LookupErrorText(int error) { return gai_strerror(error); }

}  // namespace tensorrt::os
