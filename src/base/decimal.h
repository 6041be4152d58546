#pragma once

#include <optional>
#include <string_view>

namespace tensorrt {

/// Reads digits with an optional point and exponent, such as "0.5" or "1e+06". `strtod` would
/// follow the app's locale, and libc++ long lacked `from_chars` for reals.
std::optional<double> ParseDecimal(std::string_view text);

}  // namespace tensorrt
