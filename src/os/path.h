#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Between UTF-8 and std::filesystem, which on Windows may read a string in the user's code page.

namespace tensorrt::os {

std::filesystem::path ToPath(std::string_view text);
std::string ToText(const std::filesystem::path& path);

/// Where the system keeps temporary files.
std::string TemporaryPlace();

/// Removes what it can of a folder and all that it holds, without following links.
void RemoveFolder(const std::string& path);

}  // namespace tensorrt::os
