#include <fmt/core.h>
#include <tensorrt/rpc.h>

#include <atomic>
#include <cstdio>

#include "cli/commands.h"
#include "cli/remote/remote_job.h"
#include "cli/text.h"
#include "os/command.h"

namespace tensorrt::cli {
namespace {

std::atomic<rpc::Server*> running_server;
std::atomic<bool> is_stopping;

void OnSignal(int) {
  is_stopping = true;
  if (rpc::Server* server = running_server) server->Stop();
}

class StopOnSignals {
 public:
  explicit StopOnSignals(rpc::Server& server) {
    running_server = &server;
    os::HandleStopRequests(OnSignal);
  }
  StopOnSignals(const StopOnSignals&) = delete;
  StopOnSignals& operator=(const StopOnSignals&) = delete;
  ~StopOnSignals() { running_server = nullptr; }
};

void Log(const std::string& event) { std::fprintf(stderr, "%s\n", Printable(event).c_str()); }

// With a process of its own, a session that crashes or never ends takes nothing else with it, and
// its figures for start-up and memory owe nothing to earlier sessions.
void ServeInChildProcess(int socket, const std::function<void()>& serve) {
  os::RunApart(serve, socket, is_stopping);
}

}  // namespace

void Serve(const Arguments& arguments) {
  rpc::ServerOptions options = arguments.server;
  options.key = arguments.key;
  options.port = arguments.port;
  options.allow_native_code = arguments.load.allow_native_code;
  options.log = Log;
  options.functions = [&](const std::string& folder) { return JobFunctions(arguments, folder); };
  options.supervise = ServeInChildProcess;
  rpc::Server server(options);
  const StopOnSignals signals(server);
  if (arguments.json) {
    fmt::print("{{\"port\": {}}}\n", server.Port());
  } else {
    fmt::print("listening on {}:{}\n", Printable(options.host), server.Port());
  }
  std::fflush(stdout);
  server.Serve();
}

}  // namespace tensorrt::cli
