#include "os/library.h"

#include "os/file.h"
#include "os/windows/win32.h"

namespace tensorrt::os {

void* OpenLibrary(const std::string& name, std::string& problem) {
  // Neither the current folder nor PATH is searched, since others may be able to write there.
  const bool is_bare = name.find_first_of(kSeparators) == std::string::npos;
  const std::wstring wide = is_bare ? ToWide(name) : NativePath(name);
  const DWORD search =
      LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_bare ? 0 : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
  if (HMODULE library = LoadLibraryExW(wide.c_str(), nullptr, search)) return library;
  const auto error = static_cast<int>(GetLastError());
  problem = name + ": " + ErrorText(error);
  return nullptr;
}

// Windows has no common table of symbols, but opening a library by name finds the program's copy.
void* FindSymbol(void* library, const char* name) {
  if (library == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

void KeepLoaded(const void* address) {
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     static_cast<const wchar_t*>(address), &library);
}

}  // namespace tensorrt::os
