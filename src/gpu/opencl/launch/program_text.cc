#include "gpu/opencl/launch/program_text.h"

#include <algorithm>

#include "base/error.h"
#include "gpu/layouts/image_view.h"
#include "gpu/opencl/launch/embedded_files.h"
#include "gpu/opencl/launch/expression.h"
#include "gpu/opencl/launch/ptx_assembler.h"
#include "gpu/vendor_defaults.h"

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

// What the macros of tensor.cl ask.
std::string Declare(const gpu::Program::StoredTensor& tensor) {
  const auto& [name, dtype, format] = tensor;
  const bool is_texture = IsTexture(format.scope);
  std::string_view type = ValueTypeName(dtype);
  std::string_view codec = "NATIVE";
  // Reading an image converts by itself.
  if (!is_texture && (format.half || dtype == DType::kFloat16)) {
    type = "half";
    codec = "HALF";
  } else if (dtype == DType::kBFloat16) {
    type = "ushort";
    codec = "BFLOAT";
  }
  const std::string_view pixels = is_texture                     ? "TEXTURE"
                                  : gpu::HasPackedPixels(format) ? "PACKED"
                                                                 : "SPREAD";
  return fmt::format(
      "#define {0}_TYPE {1}\n#define {0}_VALUE {2}\n#define {0}_CODEC {3}\n"
      "#define {0}_PIXELS {4}\n#define {0}_IS_HALF {5:d}\n{6}",
      name, type, ValueTypeName(dtype), codec, pixels, format.half,
      is_texture ? "#define USES_TEXTURES\n" : "");
}

}  // namespace

std::string TextOf(const gpu::Program& program) {
  std::string slots;
  for (const auto& [name, value] : program.Constants()) {
    slots += fmt::format("#define {} {}\n", name, value);
    if (name != program.kInputCount) continue;
    slots += "#define FOR_INPUTS(EACH)";
    for (int64_t i = 0; i < value; ++i) slots += fmt::format(" EACH(x{})", i);
    slots += "\n#define OPERANDS x0_value";
    for (int64_t i = 1; i < value; ++i) slots += fmt::format(", x{}_value", i);
    slots += "\n";
  }
  for (const auto& tensor : program.Tensors()) slots += Declare(tensor);
  for (const auto& [name, expr, inputs] : program.Functions()) {
    slots += "#include \"scalar.cl\"\n" + ScalarFunction(name, expr, inputs) +
             VectorFunction(name, expr.ResultType(), inputs);
  }
  slots += fmt::format("#include \"{}.cl\"\n", program.Name());
  std::vector<std::string_view> included;
  std::string text;
  AppendExpanded("generated", slots, included, text);
  return text;
}

std::string BuildOptionsOf(const gpu::Program& program, const DeviceInfo& info) {
  const gpu::VendorDefaults defaults = gpu::DefaultsFor(info);
  // Some drivers print a count of their warnings on the app's standard error.
  std::string options =
      fmt::format("-w -DMAX_GROUP_SIZE={} -DSORT_TILE={} -DTRANSPOSE_TILE={}",
                  defaults.max_group_size, defaults.sort_tile, defaults.transpose_tile);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(program.Constants(), name, &gpu::Program::Constant::name) > 0;
  };
  if (has(program.kExactDivision)) {
    options +=
        info.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : " -DREFINE_DIVISION";
  }
  if (has(program.kEarlyLoads) && info.compute_capability >= 80) options += kEarlyLoadsOption;
  return options;
}

}  // namespace tensorrt::opencl
