#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/embedded_file.h"

namespace tensorrt::webgpu {

/// Every .wgsl file below src/gpu/webgpu, named without its folder. The build generates it.
std::span<const EmbeddedFile> EmbeddedFiles();

/// Turns the kernels' files into WGSL, which has no preprocessor of its own. A file may hold:
///
///   #include name              another file, unless it has been included already
///   #define NAME expression    a number
///   #name name text            a text
///   #if, #elif, #else, #end    as in C; a name without a number is 0
///   #kernel name ... #end      lines for that one function
///   #for i < count ... #end    lines that are repeated
///   unroll (i < count) {...}   a block that is repeated, with `i` as a constant
///   ${expression}              a number, or the text of that name
///
/// Any other directive declares something of the kernel's interface, and is only noted.
class Template {
 public:
  struct Declaration {
    std::string directive;
    std::string text;
  };

  explicit Template(std::string_view kernel) : kernel_(kernel) {}

  std::map<std::string, int64_t, std::less<>> numbers;
  std::map<std::string, std::string, std::less<>> texts;
  std::vector<Declaration> declarations;

  std::string Expand(std::string_view file);
  /// The same, but only the first time.
  std::string Include(std::string_view file) {
    return included_.emplace(file).second ? Expand(file) : "";
  }

 private:
  void ExpandText(std::string_view text, std::string& output);
  void ExpandDirective(std::string_view line, std::string_view& rest, std::string& output);
  void Repeat(std::string_view header, std::string_view body, bool is_block, std::string& output);
  std::string Substitute(std::string_view line) const;
  int64_t Evaluate(std::string_view& text, int tightest = 0) const;
  int64_t ValueOf(std::string_view expression) const { return Evaluate(expression); }

  std::string_view kernel_;
  std::set<std::string, std::less<>> included_;
};

/// Removes the spaces at both ends.
std::string_view Trimmed(std::string_view text);

/// The parts of a list, whose commas inside angle brackets do not count.
std::vector<std::string_view> SplitList(std::string_view text);

}  // namespace tensorrt::webgpu
