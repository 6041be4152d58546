#include "gpu/webgpu/wgsl/shader.h"

#include <tensorrt/data_type.h>
#include <algorithm>

#include "base/error.h"
#include "gpu/driver.h"
#include "gpu/layouts/image_view.h"
#include "gpu/vendor_defaults.h"
#include "gpu/webgpu/wgsl/formula.h"
#include "gpu/webgpu/wgsl/template.h"

namespace tensorrt::webgpu {
namespace {

using Tensor = gpu::Program::StoredTensor;

// Fills in a kernel's file, and adds what its declarations ask for. kernel.wgsl explains those.
class Writer {
 public:
  Writer(const ShaderRequest& request, const Abilities& abilities, const gpu::DeviceInfo& info)
      : request_(request), page_bytes_(info.max_binding_bytes), source_(request.function) {
    const gpu::VendorDefaults defaults = gpu::DefaultsFor(info);
    source_.numbers = {{"GROUP_SIZE", request.group_size},
                       {"SORT_TILE", defaults.sort_tile},
                       {"TRANSPOSE_TILE", defaults.transpose_tile},
                       {"HAS_FAULTS", request.has_faults},
                       {"HAS_F16", abilities.has_f16},
                       {"HAS_PACKED_DOTS", abilities.has_packed_dots},
                       {"SUBGROUP_SIZE", abilities.subgroup_size},
                       {"ENABLES_SUBGROUPS", abilities.enables_subgroups}};
    for (const auto& [name, value] : request.program.Constants()) source_.numbers[name] = value;
  }

  Shader Write() && {
    shader_.text = source_.Expand("kernel");
    if (request_.has_faults) shader_.access = "w";
    for (const Tensor& tensor : request_.program.Tensors()) Describe(tensor);
    for (const auto& formula : request_.program.Functions()) AddFormula(formula);
    shader_.text += source_.Expand(request_.program.Name());
    if (!request_.program.Functions().empty()) shader_.text += source_.Include("scalar");

    std::string members = "groups: i32, groups_in_a_row: i32, node: i32";
    for (const auto& [directive, text] : std::exchange(source_.declarations, {})) {
      if (directive == "values") {
        members += ", " + text;
      } else {
        for (const std::string_view operand : SplitList(text))
          AddOperand(operand, directive == "out");
      }
    }
    if (shader_.uses.size() != request_.operands.size())
      Fail(ErrorCode::kInternal, "the kernel {} is given too many buffers", request_.function);
    shader_.text += fmt::format("struct Arguments {{ {} }}\n", members);
    for (const auto& [name, value] : source_.numbers) {
      if (name[0] < 'a') shader_.text += fmt::format("const {} = {};\n", name, value);
    }
    shader_.uniforms = UniformLayout(shader_.text, "Arguments");
    return std::move(shader_);
  }

 private:
  void Describe(const Tensor& tensor) {
    const auto& [name, dtype, format] = tensor;
    const auto define = [&](const char* property, int64_t value) {
      source_.numbers.try_emplace(tensor.name + property, value);
    };
    define("_BYTES", format.half ? 2 : SizeOf(dtype));
    define("_IS_FLOAT", IsFloat(dtype));
    define("_IS_SIGNED", IsSigned(dtype));
    define("_IS_HALF", format.half || dtype == DType::kFloat16);
    define("_IS_WATCHED", format.half && request_.has_faults);
    define("_IS_PACKED", gpu::HasPackedPixels(format));
    shader_.text += fmt::format("alias {0}_Value = {1};\nalias {0}_Quad = {2};\n", name,
                                ValueType(dtype), QuadType(dtype));
  }

  void AddFormula(const gpu::Program::Formula& formula) {
    shader_.text += FunctionsOf(formula);
    for (const Term& term : formula.expr.terms) {
      source_.numbers[fmt::format("uses_{}", NameOf(term.op))] = 1;
      if (!IsFloat(term.dtype)) source_.numbers["uses_integers"] = 1;
    }
  }

  // "name", "name: dtype" or "name: another tensor", or "_".
  void AddOperand(std::string_view declaration, bool is_output) {
    const ShaderRequest::Operand& operand = request_.operands.at(shader_.uses.size());
    const bool is_writable = is_output || operand.is_scratch;
    shader_.uses += declaration == "_" || operand.pages == 0 ? '-' : is_writable ? 'w' : 'r';
    if (declaration == "_") return;
    const std::string name(declaration.substr(0, declaration.find(':')));
    if (name != declaration)
      Describe({name, TypeNamed(Trimmed(declaration.substr(name.size() + 1))), {}});

    auto& numbers = source_.numbers;
    for (const char* property :
         {"_BYTES", "_IS_FLOAT", "_IS_SIGNED", "_IS_HALF", "_IS_WATCHED", "_IS_PACKED"}) {
      numbers[std::string("t") + property] = numbers.at(name + property);
    }
    numbers["t_IS_WRITABLE"] = is_writable;
    numbers["t_BINDING"] = 1 + std::ssize(shader_.access);
    numbers["t_PAGES"] = operand.pages;
    numbers["t_PAGE_BYTES"] = page_bytes_;
    numbers["t_LEAD_BYTES"] = operand.lead_bytes;
    source_.texts["t"] = name;
    shader_.text += source_.Expand("tensor");
    shader_.access.append(operand.pages, shader_.uses.back());
  }

  DType TypeNamed(std::string_view name) const {
    for (const Tensor& tensor : request_.program.Tensors()) {
      if (tensor.name == name) return tensor.dtype;
    }
    return ToDType(ParseDataType(name));
  }

  const ShaderRequest& request_;
  int64_t page_bytes_;
  Template source_;
  Shader shader_;
};

}  // namespace

std::string ShaderRequest::Key() const {
  std::string key = fmt::format("{} {} {} {}", program.Key(), function, group_size, has_faults);
  for (const auto& [pages, lead_bytes, is_scratch] : operands)
    key += fmt::format(" {},{},{:d}", pages, lead_bytes, is_scratch);
  return key;
}

Shader WriteShader(const ShaderRequest& request, const Abilities& abilities,
                   const gpu::DeviceInfo& info) {
  Shader shader = Writer(request, abilities, info).Write();
  if (std::ssize(shader.access) <= info.max_bindings) return shader;
  throw gpu::UnusableProgram(fmt::format(
      "kernel {}: needs {} buffers of at most {} bytes, but {} binds {}", request.function,
      shader.access.size(), info.max_binding_bytes, info.name, info.max_bindings));
}

}  // namespace tensorrt::webgpu
