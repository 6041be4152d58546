#include "os/socket.h"

#include <algorithm>
#include <climits>

#include "os/windows/socket_calls.h"

namespace tensorrt::os {
namespace {

int Configured(SOCKET socket) {
  if (socket == INVALID_SOCKET) return -1;
  u_long never_blocks = 1;
  ioctlsocket(socket, FIONBIO, &never_blocks);
  return static_cast<int>(socket);
}

}  // namespace

void StartSockets() {
  static WSADATA data;
  [[maybe_unused]] static const int status = WSAStartup(MAKEWORD(2, 2), &data);
}

int NewSocket(int family, int type) {
  return Configured(
      WSASocketW(family, type, 0, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT));
}

int AcceptSocket(int listener) { return Configured(accept(listener, nullptr, nullptr)); }

// The usual ones read as on other systems.
std::string SocketErrorText(int error) {
  if (error == WSAEADDRINUSE) return "Address already in use";
  if (error == WSAECONNREFUSED) return "Connection refused";
  if (error == WSAECONNRESET) return "Connection reset by peer";
  if (error == WSAETIMEDOUT) return "Connection timed out";
  return ErrorText(error);
}

// The C library's descriptors are no sockets, and cannot be polled.
Descriptor Duplicate(int) {
  SetSocketError(ERROR_NOT_SUPPORTED);
  return Descriptor();
}

// Windows has no socketpair. Two datagram sockets that are connected hear nobody else.
bool MakePair(Descriptor& reader, Descriptor& writer) {
  StartSockets();
  Descriptor* const ends[] = {&reader, &writer};
  sockaddr_in addresses[2] = {};
  const auto address = [&](int i) { return reinterpret_cast<sockaddr*>(&addresses[i]); };
  int size = sizeof(sockaddr_in);
  for (int i = 0; i < 2; ++i) {
    addresses[i].sin_family = AF_INET;
    addresses[i].sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    *ends[i] = Descriptor(NewSocket(AF_INET, SOCK_DGRAM));
    if (!ends[i]->IsValid() || bind(ends[i]->Get(), address(i), size) != 0 ||
        getsockname(ends[i]->Get(), address(i), &size) != 0) {
      return false;
    }
  }
  return connect(reader.Get(), address(1), size) == 0 &&
         connect(writer.Get(), address(0), size) == 0;
}

int64_t Receive(int descriptor, void* data, size_t bytes) {
  return recv(descriptor, static_cast<char*>(data), std::min<size_t>(bytes, INT_MAX), 0);
}

// Windows would copy a larger piece whole, however slow the peer is.
int64_t Send(int descriptor, const void* data, size_t bytes) {
  constexpr size_t kMostBytes = 1 << 20;
  return send(descriptor, static_cast<const char*>(data), std::min(bytes, kMostBytes), 0);
}

}  // namespace tensorrt::os
