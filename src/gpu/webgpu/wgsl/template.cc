#include "gpu/webgpu/wgsl/template.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace tensorrt::webgpu {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string_view TakeName(std::string_view& text) {
  text = Trimmed(text);
  const auto is_letter = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_letter));
  text = Trimmed(text.substr(name.size()));
  return name;
}

bool Take(std::string_view& text, std::string_view token) {
  text = Trimmed(text);
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

// The lines up to the next #elif, #else or #end of this depth, which becomes `closer`.
std::string_view TakeBranch(std::string_view& text, std::string_view& closer) {
  const char* start = text.data();
  for (int depth = 0; !text.empty();) {
    closer = TakeLine(text);
    if (depth == 0 && closer.starts_with("#e")) return {start, closer.data()};
    depth +=
        closer.starts_with("#if") || closer.starts_with("#for") || closer.starts_with("#kernel");
    depth -= closer.starts_with("#end");
  }
  Fail(ErrorCode::kInternal, "a WGSL file lacks an #end");
}

// What lies between the brace that starts `text` and its partner.
std::string_view TakeBlock(std::string_view& text) {
  size_t end = 1;
  for (int depth = 1; depth > 0; ++end) depth += (text.at(end) == '{') - (text[end] == '}');
  const std::string_view block = text.substr(1, end - 2);
  text.remove_prefix(end);
  return block;
}

struct Operator {
  std::string_view token;
  int tightness;
  int64_t (*apply)(int64_t, int64_t);
};

// clang-format off
constexpr Operator kOperators[] = {
    {"||", 1, [](int64_t a, int64_t b) -> int64_t { return a != 0 || b != 0; }},
    {"&&", 2, [](int64_t a, int64_t b) -> int64_t { return a != 0 && b != 0; }},
    {"==", 3, [](int64_t a, int64_t b) -> int64_t { return a == b; }},
    {"!=", 3, [](int64_t a, int64_t b) -> int64_t { return a != b; }},
    {"<=", 3, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {">=", 3, [](int64_t a, int64_t b) -> int64_t { return a >= b; }},
    {"<", 3, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {">", 3, [](int64_t a, int64_t b) -> int64_t { return a > b; }},
    {"+", 4, [](int64_t a, int64_t b) { return a + b; }},
    {"-", 4, [](int64_t a, int64_t b) { return a - b; }},
    {"*", 5, [](int64_t a, int64_t b) { return a * b; }},
    {"/", 5, [](int64_t a, int64_t b) { return a / b; }},
    {"%", 5, [](int64_t a, int64_t b) { return a % b; }},
};
// clang-format on
constexpr int kUnary = 5;

}  // namespace

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \n")));
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

std::vector<std::string_view> SplitList(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!Trimmed(text).empty()) {
    size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || text[end] != ','); ++end) {
      depth += (text[end] == '<') - (text[end] == '>');
    }
    parts.push_back(Trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  return parts;
}

std::string Template::Expand(std::string_view file) {
  const auto found =
      std::ranges::find(EmbeddedFiles(), std::string(file) + ".wgsl", &EmbeddedFile::name);
  if (found == EmbeddedFiles().end())
    Fail(ErrorCode::kInternal, "the WGSL source {} is not in the library", file);
  std::string output;
  ExpandText(found->text, output);
  return output;
}

void Template::ExpandText(std::string_view text, std::string& output) {
  constexpr std::string_view kUnroll = "unroll (";
  while (!text.empty()) {
    const std::string_view all = text;
    const std::string_view line = TakeLine(text);
    if (line.starts_with('#')) {
      ExpandDirective(line.substr(1), text, output);
    } else if (const size_t start = line.find(kUnroll); start != kNone) {
      const size_t header = start + kUnroll.size();
      const size_t brace = line.find(") {", header);
      output += Substitute(line.substr(0, start));
      text = all.substr(brace + 2);
      Repeat(line.substr(header, brace - header), TakeBlock(text), true, output);
    } else if (!line.empty()) {
      output += Substitute(line) + '\n';
    }
  }
}

void Template::ExpandDirective(std::string_view line, std::string_view& rest, std::string& output) {
  const std::string_view directive = TakeName(line);
  std::string_view closer;
  if (directive == "include") {
    output += Include(line);
  } else if (directive == "define") {
    const std::string_view name = TakeName(line);
    numbers[std::string(name)] = ValueOf(line);
  } else if (directive == "name") {
    const std::string_view name = TakeName(line);
    texts[std::string(name)] = line;
  } else if (directive == "for") {
    Repeat(line, TakeBranch(rest, closer), false, output);
  } else if (directive == "if" || directive == "kernel") {
    bool holds = directive == "if" ? ValueOf(line) != 0 : line == kernel_;
    for (bool is_done = false; closer != "#end";) {
      const std::string_view branch = TakeBranch(rest, closer);
      if (holds) ExpandText(branch, output);
      is_done |= holds;
      holds = !is_done && (!closer.starts_with("#elif") || ValueOf(closer.substr(5)) != 0);
    }
  } else {
    declarations.push_back({std::string(directive), Substitute(line)});
  }
}

void Template::Repeat(std::string_view header, std::string_view body, bool is_block,
                      std::string& output) {
  const std::string name(TakeName(header));
  Take(header, "<");
  const int64_t count = ValueOf(header);
  for (int64_t i = 0; i < count; ++i) {
    numbers[name] = i;
    if (is_block) output += fmt::format("{{ const {} = {};\n", name, i);
    ExpandText(body, output);
    if (is_block) output += "}\n";
  }
}

std::string Template::Substitute(std::string_view line) const {
  std::string text;
  for (size_t start = 0; (start = line.find("${")) != kNone;) {
    text += line.substr(0, start);
    line.remove_prefix(start + 1);
    const std::string_view expression = TakeBlock(line);
    const auto named = texts.find(expression);
    text += named != texts.end() ? named->second : std::to_string(ValueOf(expression));
  }
  return text += line;
}

// Reads as much of `text` as binds more tightly than `tightest`.
int64_t Template::Evaluate(std::string_view& text, int tightest) const {
  int64_t value = 0;
  if (Take(text, "!")) {
    value = Evaluate(text, kUnary) == 0;
  } else if (Take(text, "(")) {
    value = Evaluate(text);
    Take(text, ")");
  } else if (const std::string_view name = TakeName(text); Take(text, "(")) {
    const int64_t first = Evaluate(text);
    Take(text, ",");
    const int64_t second = Evaluate(text);
    Take(text, ")");
    value = name == "min" ? std::min(first, second) : std::max(first, second);
  } else if (const auto found = numbers.find(name); found != numbers.end()) {
    value = found->second;
  } else {
    std::from_chars(name.data(), name.data() + name.size(), value);
  }
  while (true) {
    text = Trimmed(text);
    const auto* next = std::ranges::find_if(
        kOperators, [&](const Operator& op) { return text.starts_with(op.token); });
    if (next == std::end(kOperators) || next->tightness <= tightest) return value;
    Take(text, next->token);
    value = next->apply(value, Evaluate(text, next->tightness));
  }
}

}  // namespace tensorrt::webgpu
