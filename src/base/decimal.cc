#include "base/decimal.h"

#include <cmath>

namespace tensorrt {
namespace {

std::optional<double> ParseDigits(std::string_view text, size_t point = std::string_view::npos) {
  if (text.empty() || text == ".") return std::nullopt;
  double digits = 0;
  double scale = 1;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (text[i] < '0' || text[i] > '9') return std::nullopt;
    digits = 10 * digits + (text[i] - '0');
    if (i > point) scale *= 10;
  }
  return digits / scale;
}

}  // namespace

std::optional<double> ParseDecimal(std::string_view text) {
  constexpr size_t kLongest = 64;
  if (text.size() > kLongest) return std::nullopt;
  const size_t mark = text.find_first_of("eE");
  const std::optional<double> number = ParseDigits(text.substr(0, mark), text.find('.'));
  if (!number || mark == std::string_view::npos) return number;

  text.remove_prefix(mark + 1);
  const bool divides = text.starts_with('-');
  if (divides || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<double> exponent = ParseDigits(text);
  if (!exponent || *exponent > 99) return std::nullopt;
  return divides ? *number / std::pow(10, *exponent) : *number * std::pow(10, *exponent);
}

}  // namespace tensorrt
