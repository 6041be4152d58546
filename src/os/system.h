#pragma once

namespace tensorrt::os {

enum class System { kLinux, kAndroid, kApple, kWindows, kOther };

/// The one that this build is for.
#if defined(_WIN32)
inline constexpr System kSystem = System::kWindows;
#elif defined(__APPLE__)
inline constexpr System kSystem = System::kApple;
#elif defined(__ANDROID__)
inline constexpr System kSystem = System::kAndroid;
#elif defined(__linux__)
inline constexpr System kSystem = System::kLinux;
#else
inline constexpr System kSystem = System::kOther;
#endif

}  // namespace tensorrt::os
