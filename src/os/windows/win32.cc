#include "os/windows/win32.h"

namespace tensorrt::os {

std::wstring ToWide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string ToUtf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  const auto size = static_cast<int>(text.size());
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr,
                                    nullptr));
  return narrow;
}

std::wstring NativePath(const std::string& path) {
  const std::wstring wide = ToWide(path);
  const std::wstring full = FilledBy(
      [&](wchar_t* to, DWORD room) { return GetFullPathNameW(wide.c_str(), room, to, nullptr); });
  constexpr size_t kLongestPlainFolder = MAX_PATH - 13;
  if (full.size() <= kLongestPlainFolder || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string ErrorText(int error) {
  wchar_t text[512];
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                                      nullptr, error, 0, text, std::size(text), nullptr);
  std::string message = ToUtf8({text, length});
  message.resize(message.find_last_not_of(". \r\n") + 1);
  return message.empty() ? "error " + std::to_string(error) : message;
}

}  // namespace tensorrt::os
