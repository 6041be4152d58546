#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <string>
#include <string_view>

namespace tensorrt::os {

std::wstring ToWide(std::string_view text);
std::string ToUtf8(std::wstring_view text);

/// Absolute, and in the form that may be longer than 260 characters.
std::wstring NativePath(const std::string& path);

/// For a code from GetLastError or from a socket.
std::string ErrorText(int error);

/// Calls a function that fills a buffer, or returns the length that the buffer needs.
template <typename Function>
std::wstring FilledBy(Function fill) {
  std::wstring text(fill(nullptr, 0), L'\0');
  const DWORD length = text.empty() ? 0 : fill(text.data(), static_cast<DWORD>(text.size()));
  text.resize(length < text.size() ? length : 0);
  return text;
}

}  // namespace tensorrt::os
