#include "support/system.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <new>
#include <thread>

#include "base/arithmetic.h"
#include "os/file.h"

#ifdef _WIN32
#include "os/windows/win32.h"

// After windows.h.
#include <tlhelp32.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#endif

namespace tensorrt::test {

#ifdef _WIN32

void SetVariable(const char* name, const char* value) {
  _wputenv_s(os::ToWide(name).c_str(), os::ToWide(value != nullptr ? value : "").c_str());
}

int RunInShell(const std::string& folder, const std::string& line,
               const std::vector<std::string>& variables) {
  std::string whole = "cd /d '" + folder + "' && ";
  for (const std::string& variable : variables) whole += "set '" + variable + "' && ";
  whole += line;
  std::ranges::replace(whole, '\'', '"');
  return _wsystem(os::ToWide(whole).c_str());
}

int64_t LiveThreads() {
  HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 thread{sizeof thread};
  int64_t count = 0;
  for (bool more = Thread32First(threads, &thread); more; more = Thread32Next(threads, &thread)) {
    count += thread.th32OwnerProcessID == GetCurrentProcessId() ? 1 : 0;
  }
  CloseHandle(threads);
  return count;
}

// Files and sockets, which alone among handles have a type of file.
int64_t OpenDescriptors() {
  int64_t count = 0;
  for (intptr_t handle = 4; handle < 4096; handle += 4) {
    count += GetFileType(reinterpret_cast<HANDLE>(handle)) != FILE_TYPE_UNKNOWN ? 1 : 0;
  }
  return count;
}

// Here std::clock gives the time on the wall.
double ProcessorSeconds() {
  FILETIME unused, kernel, user;
  GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user);
  const auto seconds = [](FILETIME time) {
    return (time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) * 1e-7;
  };
  return seconds(kernel) + seconds(user);
}

std::shared_ptr<void> BeforeGuardPage(size_t bytes) {
  const size_t page = os::MappingAlignment();
  const size_t usable = RoundUp(bytes, page);
  void* pages = VirtualAlloc(nullptr, usable + page, MEM_RESERVE, PAGE_NOACCESS);
  if (VirtualAlloc(pages, usable, MEM_COMMIT, PAGE_READWRITE) == nullptr) throw std::bad_alloc();
  return {static_cast<char*>(pages) + usable - bytes,
          [=](void*) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

void OnOneProcessor(void (*work)()) {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  SetProcessAffinityMask(GetCurrentProcess(), allowed & -allowed);
  work();
  SetProcessAffinityMask(GetCurrentProcess(), allowed);
}

#else

void SetVariable(const char* name, const char* value) {
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

int RunInShell(const std::string& folder, const std::string& line,
               const std::vector<std::string>& variables) {
  std::string whole = "cd '" + folder + "' && ";
  for (const std::string& variable : variables) whole += "export '" + variable + "' && ";
  const int status = std::system((whole + line).c_str());
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int64_t LiveThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

int64_t OpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

double ProcessorSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::shared_ptr<void> BeforeGuardPage(size_t bytes) {
  const size_t page = os::MappingAlignment();
  const size_t usable = RoundUp(bytes, page);
  void* pages =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* guard = static_cast<char*>(pages) + usable;
  if (pages == MAP_FAILED || mprotect(guard, page, PROT_NONE) != 0) throw std::bad_alloc();
  return {guard - bytes, [=](void*) { munmap(pages, usable + page); }};
}

void OnOneProcessor(void (*work)()) {
  std::thread([work] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    work();
  }).join();
}

#endif

}  // namespace tensorrt::test
