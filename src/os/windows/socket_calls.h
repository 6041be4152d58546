#pragma once

// What os/socket.cc needs beyond the calls that all systems share. A SOCKET is a kernel handle, and
// those fit in 32 bits.

#include "os/windows/win32.h"

// After windows.h.
#include <winsock2.h>
#include <ws2tcpip.h>

namespace tensorrt::os {

inline constexpr int kInterrupted = WSAEINTR;
inline constexpr int kWouldBlock = WSAEWOULDBLOCK;
inline constexpr int kConnecting = WSAEWOULDBLOCK;
inline constexpr int kTimedOut = WSAETIMEDOUT;

// SO_REUSEADDR would here let another program take the port over.
inline constexpr int kListenerOption = SO_EXCLUSIVEADDRUSE;

// TCP_KEEPIDLE, TCP_KEEPCNT and TCP_KEEPINTVL, which MinGW's headers long lacked.
inline constexpr int kKeepIdleOption = 3;
inline constexpr int kKeepCountOption = 16;
inline constexpr int kKeepIntervalOption = 17;

// It is always reported, and may not be asked for.
inline constexpr short kHangUpEvent = 0;

void StartSockets();
int NewSocket(int family, int type);
int AcceptSocket(int listener);
inline void CloseSocket(int socket) { closesocket(socket); }

inline int Poll(pollfd* polled, size_t count, int milliseconds) {
  return WSAPoll(polled, static_cast<ULONG>(count), milliseconds);
}

inline int SocketError() { return WSAGetLastError(); }
inline void SetSocketError(int error) { WSASetLastError(error); }
std::string SocketErrorText(int error);
inline std::string LookupErrorText(int error) { return ErrorText(error); }

}  // namespace tensorrt::os
