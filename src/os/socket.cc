#include "os/socket.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <cmath>
#include <memory>
#include <system_error>
#include <vector>

#ifdef _WIN32
#include "os/windows/socket_calls.h"
#else
#include "os/posix/socket_calls.h"
#endif

namespace tensorrt::os {
namespace {

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, reinterpret_cast<const char*>(&value), sizeof value);
}

// A peer whose cable was pulled sends no goodbye. The probes find that out within half a minute.
void Tune(int socket) {
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(socket, IPPROTO_TCP, kKeepIdleOption, 15);
  SetOption(socket, IPPROTO_TCP, kKeepIntervalOption, 5);
  SetOption(socket, IPPROTO_TCP, kKeepCountOption, 3);
}

// Returns a socket for the first of the host's addresses with which `open` succeeds.
template <typename Open>
Descriptor OpenSocket(const std::string& host, int port, std::string& problem, Open open) {
  StartSockets();
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    problem = LookupErrorText(error);
    return Descriptor();
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    Descriptor candidate(NewSocket(address->ai_family, SOCK_STREAM));
    if (candidate.IsValid() && open(candidate.Get(), *address)) return candidate;
    problem = SocketProblem();
  }
  return Descriptor();
}

int PortOf(const sockaddr_storage& address) {
  return ntohs(address.ss_family == AF_INET6
                   ? reinterpret_cast<const sockaddr_in6&>(address).sin6_port
                   : reinterpret_cast<const sockaddr_in&>(address).sin_port);
}

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int Milliseconds(double seconds) {
  if (std::isinf(seconds)) return -1;
  return static_cast<int>(std::clamp<double>(std::ceil(seconds * 1000), 0, INT_MAX));
}

}  // namespace

Descriptor::~Descriptor() {
  if (IsValid()) CloseSocket(descriptor_);
}

std::string SocketProblem() { return SocketErrorText(SocketError()); }
bool ShouldRetry() { return SocketError() == kInterrupted || SocketError() == kWouldBlock; }

Descriptor ListenOn(const std::string& host, int port, std::string& problem) {
  return OpenSocket(host, port, problem, [](int socket, const addrinfo& address) {
    SetOption(socket, SOL_SOCKET, kListenerOption, 1);
    return bind(socket, address.ai_addr, address.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0;
  });
}

Descriptor ConnectTo(const std::string& host, int port, double seconds, std::string& problem) {
  return OpenSocket(host, port, problem, [=](int socket, const addrinfo& address) {
    Tune(socket);
    if (connect(socket, address.ai_addr, address.ai_addrlen) == 0) return true;
    Watch watch{socket, Watch::kWritable};
    if (SocketError() != kConnecting || !Wait({&watch, 1}, seconds)) return false;
    int error = kTimedOut;
    socklen_t size = sizeof error;
    if (watch.is_ready) {
      getsockopt(socket, SOL_SOCKET, SO_ERROR, reinterpret_cast<char*>(&error), &size);
    }
    SetSocketError(error);
    return error == 0;
  });
}

Descriptor Accept(int listener) {
  Descriptor socket(AcceptSocket(listener));
  if (socket.IsValid()) Tune(socket.Get());
  return socket;
}

int LocalPort(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return PortOf(address);
}

std::string PeerName(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  char host[NI_MAXHOST];
  if (getpeername(socket, generic, &size) != 0 ||
      getnameinfo(generic, size, host, sizeof host, nullptr, 0, NI_NUMERICHOST) != 0) {
    return {};
  }
  return std::string(host) + ":" + std::to_string(PortOf(address));
}

bool Wait(std::span<Watch> watches, double seconds) {
  constexpr short kEvents[] = {POLLIN, POLLOUT, kHangUpEvent};
  std::vector<pollfd> polled;
  polled.reserve(watches.size());
  for (const Watch& watch : watches) {
    if (watch.descriptor < 0) continue;
    polled.push_back(
        {static_cast<decltype(pollfd::fd)>(watch.descriptor), kEvents[watch.event], 0});
  }
  const double end = Now() + seconds;
  while (Poll(polled.data(), polled.size(), Milliseconds(end - Now())) < 0) {
    if (!ShouldRetry()) return false;
  }
  const pollfd* next = polled.data();
  for (Watch& watch : watches) watch.is_ready = watch.descriptor >= 0 && next++->revents != 0;
  return true;
}

}  // namespace tensorrt::os
