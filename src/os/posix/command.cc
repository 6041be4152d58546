#include "os/command.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "os/socket.h"

#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace tensorrt::os {
namespace {

constexpr double kGraceSeconds = 1;

[[noreturn]] void BecomeChild(pid_t parent, const std::function<void()>& work) {
  // A terminal signals both processes, and it is for the parent to respond.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGTERM, SIG_DFL);
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  if (getppid() == parent) work();
  _exit(0);
}

// `lifeline` hangs up when the child ends.
bool AwaitChild(int lifeline, int socket, const std::atomic<bool>& is_stopping) {
  Watch watches[] = {{lifeline}, {socket, Watch::kHungUp}};
  while (!is_stopping && !watches[0].is_ready && !watches[1].is_ready) Wait(watches, kGraceSeconds);
  Wait({watches, 1}, kGraceSeconds);
  return watches[0].is_ready;
}

}  // namespace

std::vector<std::string> StartCommand(int argc, char** argv) { return {argv, argv + argc}; }

bool ErrorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void HandleStopRequests(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
  // Under nohup, a server is meant to outlive its terminal, and with that its log's reader.
  if (std::signal(SIGHUP, handler) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

void RunApart(const std::function<void()>& work, int socket, const std::atomic<bool>& is_stopping) {
  Descriptor lifeline;
  Descriptor childs_end;
  if (!MakePair(lifeline, childs_end)) {
    throw std::system_error(errno, std::generic_category(), "cannot create a pipe");
  }
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child == 0) BecomeChild(parent, work);
  childs_end = Descriptor();
  const bool has_ended = AwaitChild(lifeline.Get(), socket, is_stopping);
  if (!has_ended) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!has_ended) throw std::runtime_error("its work was cut short");
  if (WIFSIGNALED(status)) {
    throw std::runtime_error(std::string("its session ended with: ") + strsignal(WTERMSIG(status)));
  }
}

}  // namespace tensorrt::os
