#include "os/command.h"

#include <fcntl.h>
#include <io.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "os/windows/win32.h"

// After windows.h.
#include <shellapi.h>

namespace tensorrt::os {

std::vector<std::string> StartCommand(int, char**) {
  // The console outlives the command.
  static const UINT code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(stdout);
    SetConsoleOutputCP(code_page);
  });
  for (FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);

  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 0; i < count; ++i) arguments.push_back(ToUtf8(wide[i]));
  LocalFree(wide);
  return arguments;
}

bool ErrorsGoToTerminal() {
  HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(errors, &mode) &&
         SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void HandleStopRequests(void (*handler)(int)) {
  for (const int request : {SIGINT, SIGTERM, SIGBREAK}) std::signal(request, handler);
}

void RunApart(const std::function<void()>& work, int, const std::atomic<bool>&) { work(); }

}  // namespace tensorrt::os
