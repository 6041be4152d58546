#pragma once

#include <string>

#include "rpc/stream.h"

// As in os/socket.h, but these throw. A timeout of 0 means no limit.

namespace tensorrt::rpc {

Descriptor ListenOn(const std::string& host, int port);
Descriptor ConnectTo(const std::string& host, int port, double timeout_seconds);

}  // namespace tensorrt::rpc
