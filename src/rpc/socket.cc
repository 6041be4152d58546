#include "rpc/socket.h"

#include "base/error.h"
#include "base/function_ref.h"

namespace tensorrt::rpc {
namespace {

Descriptor OpenSocket(std::string_view action, const std::string& host, int port,
                      FunctionRef<Descriptor(std::string& problem)> open) {
  const std::string what = fmt::format("{} port {} of {}", action, port, Quoted(host));
  if (port < 0 || port > 65535) {
    Fail(ErrorCode::kInvalidArgument, "cannot {}: a port is at most 65535", what);
  }
  std::string problem;
  Descriptor socket = open(problem);
  if (!socket.IsValid()) Fail(ErrorCode::kIo, "cannot {}: {}", what, problem);
  return socket;
}

}  // namespace

Descriptor ListenOn(const std::string& host, int port) {
  return OpenSocket("listen on", host, port,
                    [&](std::string& problem) { return os::ListenOn(host, port, problem); });
}

Descriptor ConnectTo(const std::string& host, int port, double timeout_seconds) {
  return OpenSocket("connect to", host, port, [&](std::string& problem) {
    return os::ConnectTo(host, port, LimitOf(timeout_seconds), problem);
  });
}

}  // namespace tensorrt::rpc
