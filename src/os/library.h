#pragma once

#include <string>

// Shared libraries that are opened at run time. None is ever closed, since drivers have threads.

namespace tensorrt::os {

/// A bare name is searched for where the system keeps libraries. Null, with `problem` set to a
/// sentence that names the file, if it cannot be opened.
void* OpenLibrary(const std::string& name, std::string& problem);

/// Null if there is none. A null `library` stands for those that the program itself links.
void* FindSymbol(void* library, const char* name);

template <typename Function>
bool FindFunction(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(FindSymbol(library, name));
  return function != nullptr;
}

/// Keeps the library that holds `address` in the process, even after the app closes it.
void KeepLoaded(const void* address);

}  // namespace tensorrt::os
