#include "rpc/lobby.h"

#include <chrono>
#include <cstring>
#include <thread>

#include "base/decimal.h"
#include "base/error.h"
#include "rpc/protocol.h"
#include "rpc/socket.h"

namespace tensorrt::rpc {
namespace {

constexpr size_t kMaxArrivals = 32;

// Takes as long for a near miss as for a far one.
bool IsSameSecret(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) difference |= given[i] ^ secret[i % secret.size()];
  return difference == 0;
}

// A new connection has room for so few bytes. If it has failed, its session finds that out.
void Tell(const Guest& guest, const void* data, size_t bytes) {
  os::Send(guest.socket.Get(), data, bytes);
}

}  // namespace

Lobby::Lobby(const ServerOptions& options) : options_(options) {
  CheckKey(options.key);
  listener_ = ListenOn(options.host, options.port);
}

int Lobby::Port() const { return os::LocalPort(listener_.Get()); }

std::optional<Guest> Lobby::NextGuest(int stop) {
  while (true) {
    os::Watch watches[2 + kMaxArrivals] = {{stop}, {listener_.Get()}};
    size_t count = 2;
    for (const Arrival& arrival : arrivals_) watches[count++] = {arrival.guest.socket.Get()};
    const double seconds = arrivals_.empty() ? kForever : arrivals_[0].turned_away_at - Now();
    if (!os::Wait(watches, seconds)) FailOnSocket("wait for clients");
    if (watches[0].is_ready) return std::nullopt;
    if (watches[1].is_ready) TakeArrival();
    for (auto arrival = arrivals_.begin(); arrival != arrivals_.end();) {
      const Verdict verdict = Hear(*arrival);
      if (verdict == Verdict::kWaiting) {
        ++arrival;
        continue;
      }
      Guest guest = std::move(arrival->guest);
      arrival = arrivals_.erase(arrival);
      if (verdict == Verdict::kAdmitted) return guest;
    }
  }
}

void Lobby::TakeArrival() {
  Descriptor socket = os::Accept(listener_.Get());
  if (!socket.IsValid()) {
    // Without a pause, a lack of descriptors would make the caller spin.
    if (!os::ShouldRetry()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return;
  }
  if (arrivals_.size() == kMaxArrivals) {
    Refuse(arrivals_[0], "too many connections have yet to show a key");
    arrivals_.erase(arrivals_.begin());
  }
  std::string name = os::PeerName(socket.Get());
  if (name.empty()) name = "a client";
  arrivals_.push_back(
      {{std::move(socket), std::move(name), kForever}, Now() + LimitOf(options_.timeout_seconds)});
}

// Reads no byte beyond the greeting.
Lobby::Verdict Lobby::Hear(Arrival& arrival) {
  std::string& greeting = arrival.greeting;
  while (true) {
    GreetingHeader header{Greeting::kMagic, 0};
    if (greeting.size() >= sizeof header) std::memcpy(&header, greeting.data(), sizeof header);
    if (header.word != Greeting::kMagic || header.text_bytes > kMaxGreetingBytes) {
      return Refuse(arrival, "it speaks another protocol");
    }
    const size_t missing = sizeof header + header.text_bytes - greeting.size();
    if (missing == 0) return Judge(arrival, std::string_view(greeting).substr(sizeof header));
    char bytes[kMaxGreetingBytes];
    const int64_t count = os::Receive(arrival.guest.socket.Get(), bytes, missing);
    if (count > 0) {
      greeting.append(bytes, count);
    } else if (count == 0 || !os::ShouldRetry()) {
      return Refuse(arrival, "it left without showing a key");
    } else {
      return Now() < arrival.turned_away_at ? Verdict::kWaiting
                                            : Refuse(arrival, "it showed no key in time");
    }
  }
}

// The text is "client:KEY", and perhaps " -timeout=SECONDS".
Lobby::Verdict Lobby::Judge(Arrival& arrival, std::string_view text) {
  if (!IsSameSecret(text.substr(0, text.find(' ')), "client:" + options_.key)) {
    const Greeting refusal = Greeting::kWrongKey;
    Tell(arrival.guest, &refusal, sizeof refusal);
    return Refuse(arrival, "its key is wrong");
  }
  constexpr std::string_view kTimeout = " -timeout=";
  if (const size_t position = text.find(kTimeout); position != text.npos) {
    const std::string_view rest = text.substr(position + kTimeout.size());
    const double seconds = ParseDecimal(rest.substr(0, rest.find(' '))).value_or(0);
    arrival.guest.deadline = Now() + LimitOf(seconds);
  }
  const std::string welcome = GreetingOf("server", options_.key);
  Tell(arrival.guest, welcome.data(), welcome.size());
  return Verdict::kAdmitted;
}

Lobby::Verdict Lobby::Refuse(const Arrival& arrival, std::string_view reason) {
  if (options_.log) options_.log(fmt::format("{} is refused: {}", arrival.guest.name, reason));
  return Verdict::kRefused;
}

}  // namespace tensorrt::rpc
