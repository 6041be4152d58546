#include "opencl/program_source.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "opencl/embedded_files.h"
#include "opencl/expression.h"
#include "opencl/image_view.h"

namespace tensorrt::opencl {
namespace {

std::string_view EmbeddedText(std::string_view name) {
  for (const EmbeddedFile& file : EmbeddedFiles()) {
    if (file.name == name) return file.text;
  }
  Fail(ErrorCode::kInternal, "the OpenCL source {} is not in the library", name);
}

// Drivers look for included files on the disk, so they must never see the directive.
void AppendExpanded(std::string_view name, std::string_view text,
                    std::vector<std::string_view>& included, std::string& program) {
  constexpr std::string_view kDirective = "#include \"";
  int64_t line = 1;
  while (true) {
    const size_t directive = text.find(kDirective);
    const std::string_view before = text.substr(0, directive);
    program += fmt::format("#line {} \"{}\"\n{}\n", line, name, before);
    if (directive == std::string_view::npos) return;

    line += std::count(before.begin(), before.end(), '\n');
    text.remove_prefix(directive + kDirective.size());
    const std::string_view file = text.substr(0, text.find('"'));
    text.remove_prefix(file.size() + 1);
    if (std::find(included.begin(), included.end(), file) == included.end()) {
      included.push_back(file);
      AppendExpanded(file, EmbeddedText(file), included, program);
    }
  }
}

}  // namespace

ProgramSource& ProgramSource::Define(std::string_view name, std::string_view value) {
  defines_.append("#define ").append(name).append(" ").append(value).append("\n");
  return *this;
}

ProgramSource& ProgramSource::Define(std::string_view name, int64_t value) {
  return Define(name, std::to_string(value));
}

ProgramSource& ProgramSource::Tensor(std::string_view name, DType dtype, const Format& format) {
  const bool texture = IsTexture(format.scope);
  uses_textures_ |= texture;

  std::string_view type = ValueTypeName(dtype);
  std::string_view codec = "NATIVE";
  Define(std::string(name) + "_IS_HALF", format.half);
  // Reading an image converts by itself.
  if (!texture && (format.half || dtype == DType::kFloat16)) {
    type = "half";
    codec = "HALF";
  } else if (dtype == DType::kBFloat16) {
    type = "ushort";
    codec = "BFLOAT";
  }
  const std::string_view pixels = texture                   ? "TEXTURE"
                                  : HasPackedPixels(format) ? "PACKED"
                                                            : "SPREAD";
  defines_ += fmt::format(
      "#define {0}_TYPE {1}\n#define {0}_VALUE {2}\n#define {0}_CODEC {3}\n#define {0}_PIXELS "
      "{4}\n",
      name, type, ValueTypeName(dtype), codec, pixels);
  return *this;
}

ProgramSource& ProgramSource::Function(std::string_view name, const Expr& expr,
                                       std::span<const DType> inputs) {
  if (functions_.empty()) functions_ = "#include \"scalar.cl\"\n";
  functions_ += ScalarFunction(name, expr, inputs);
  functions_ += VectorFunction(name, expr.ResultType(), inputs);
  return *this;
}

ProgramSource& ProgramSource::Activation(const Expr& activation, std::string_view name) {
  constexpr DType kInputs[] = {DType::kFloat32};
  Expr identity;
  identity.Input(0, DType::kFloat32);
  return Function(name, activation.Empty() ? identity : activation, kInputs);
}

ProgramSource& ProgramSource::ExactDivision() {
  exact_division_ = true;
  return *this;
}

std::string ProgramSource::Key() const {
  return fmt::format("{}{}{}{}#include \"{}\"\n", exact_division_ ? "#define EXACT_DIVISION\n" : "",
                     uses_textures_ ? "#define USES_TEXTURES\n" : "", defines_, functions_, file_);
}

std::string ProgramSource::Text() const {
  std::vector<std::string_view> included;
  std::string program;
  AppendExpanded("generated", Key(), included, program);
  return program;
}

}  // namespace tensorrt::opencl
