#pragma once

#include "gpu/device_info.h"
#include "gpu/program.h"
#include "gpu/webgpu/connection.h"
#include "gpu/webgpu/wgsl/uniform_layout.h"

namespace tensorrt::webgpu {

/// All that the text of one function depends on, besides the device.
struct ShaderRequest {
  struct Operand {
    int64_t pages;       ///< None for one that is absent or empty.
    int64_t lead_bytes;  ///< How far into its page it starts, if it has several.
    bool is_scratch;
  };

  std::string Key() const;

  const gpu::Program& program;
  std::string_view function;
  int64_t group_size;
  bool has_faults;
  std::vector<Operand> operands{};
};

/// Its bindings are the uniforms, the faults if it has them, and the pages of the operands in use.
struct Shader {
  std::string text;
  std::string uses{};    ///< For each operand: 'r', 'w', or '-' for one that is not bound.
  std::string access{};  ///< For each storage binding: 'r' or 'w'.
  UniformLayout uniforms{};
};

/// Throws `UnusableProgram` if it needs more bindings than the device has.
Shader WriteShader(const ShaderRequest& request, const Abilities& abilities,
                   const gpu::DeviceInfo& info);

}  // namespace tensorrt::webgpu
