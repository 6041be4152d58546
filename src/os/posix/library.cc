#include "os/library.h"

#include <dlfcn.h>

namespace tensorrt::os {

void* OpenLibrary(const std::string& name, std::string& problem) {
  if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  const char* reason = dlerror();
  problem = reason != nullptr ? reason : name + " cannot be opened";
  return nullptr;
}

void* FindSymbol(void* library, const char* name) {
  return dlsym(library != nullptr ? library : RTLD_DEFAULT, name);
}

void KeepLoaded(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return;
  // This fails for the program itself, which stays anyway.
  if (dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace tensorrt::os
