#include "tvm/relay/import.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "device/dltensor.h"
#include "tvm/relay/dialect.h"
#include "tvm/relay/kernels.h"
#include "tvm/relay/translate.h"
#include "tvm/relay/types.h"

namespace tensorrt::tvm::relay {
namespace {

using Target = vm::Opcode;

/// Hands out `LoadOptions::weights`, and notices those that nothing asks for.
class GivenWeights {
 public:
  explicit GivenWeights(const LoadOptions& options) : all_(options.weights), unused_(all_) {}

  /// On the host, where kernels can read it in place. Undefined if there is none.
  NDArray Take(const std::string& name) {
    const auto found = all_.find(name);
    if (found == all_.end()) return {};
    unused_.erase(name);
    const NDArray& array = found->second;
    ToDType(array.DType());
    const bool is_usable = IsHost(array.Device()) &&
                           reinterpret_cast<uintptr_t>(array.GetNativePtr()) % kAlignment == 0;
    return is_usable ? array : array.CopyTo(kHost);
  }

  void RequireAllTaken() const {
    if (unused_.empty()) return;
    Fail(ErrorCode::kInvalidArgument, "the weight {} is no late-bound constant or input",
         Quoted(unused_.begin()->first));
  }

 private:
  const NamedArrays& all_;
  NamedArrays unused_;
};

void BindLateConstants(File& file, GivenWeights& weights) {
  for (Constant& constant : file.constants) {
    if (!constant.value.Defined()) constant.value = weights.Take(constant.name);
    if (constant.value.Defined()) continue;
    Fail(ErrorCode::kInvalidArgument,
         "the constant {} is late-bound; give its file with --weights or LoadOptions::weights",
         Quoted(constant.name));
  }
}

size_t FindMain(const File& file) {
  const auto main = std::find_if(file.functions.begin(), file.functions.end(),
                                 [](const Function& function) { return function.name == "main"; });
  if (main == file.functions.end()) Fail(ErrorCode::kUnsupported, "it has no function 'main'");
  return main - file.functions.begin();
}

void RequireTensorInputs(const Function& main) {
  for (const Instruction& instruction : main.code) {
    if (instruction.opcode != Opcode::kGetField && instruction.opcode != Opcode::kGetTag) continue;
    if (instruction.fields[0] >= std::ssize(main.parameters)) continue;
    Fail(ErrorCode::kUnsupported, "input {} is no tensor; make each field an input of its own",
         Quoted(main.parameters[instruction.fields[0]]));
  }
}

void ApplyShapes(std::vector<TensorInfo>& inputs, const LoadOptions& options) {
  for (const auto& entry : options.shapes) {
    const auto input = std::find_if(inputs.begin(), inputs.end(), [&](const TensorInfo& info) {
      return info.name == entry.first;
    });
    if (input == inputs.end()) {
      Fail(ErrorCode::kInvalidArgument, "a shape was given for {}, but there is no such input",
           Quoted(entry.first));
    }
    ElementCount(entry.second);  // Throws for a negative extent.
    input->shape = entry.second;
    input->dim_names.resize(entry.second.size());
  }
}

// The first function brings each input to where "main" wants it, calls that, and takes its result
// apart into the outputs.
void AddEntry(Code& code, const Function& main, int32_t main_index,
              const std::vector<ResultTensor>& results, GivenWeights& weights) {
  vm::Function entry{"entry"};
  const auto origin = static_cast<int32_t>(code.executable.origins.size());
  code.executable.origins.emplace_back("the model's inputs and outputs");
  const auto emit = [&](Target opcode, std::vector<int32_t> fields) {
    entry.code.push_back({opcode, std::move(fields), origin});
  };

  std::vector<int32_t> call{0, main_index};
  for (size_t i = 0; i < main.parameters.size(); ++i) {
    if (NDArray weight = weights.Take(main.parameters[i]); weight.Defined()) {
      call.push_back(code.AddConstant(std::move(weight), main.parameter_devices[i]));
      continue;
    }
    const int32_t input = entry.parameters++;
    code.inputs.push_back({.name = main.parameters[i], .is_typed = false});
    emit(added::kCopyTo, {input, input, main.parameter_devices[i]});
    call.push_back(input);
  }
  const int32_t result = call[0] = entry.parameters;
  const int32_t part = result + 1;
  entry.registers = part + 1;
  emit(Target::kInvoke, std::move(call));

  for (const ResultTensor& tensor : results) {
    int32_t held = result;
    for (const int32_t field : tensor.path) {
      emit(Target::kGetField, {part, std::exchange(held, part), field});
    }
    const auto index = static_cast<int32_t>(code.outputs.size());
    emit(added::kStoreOutput, {index, held});
    code.outputs.push_back(tensor.info);
    code.outputs.back().name = fmt::format("output_{}", index);
  }
  emit(Target::kRet, {vm::kAbsent});
  code.executable.functions[0] = std::move(entry);
}

}  // namespace

Code Import(Bytes executable, std::shared_ptr<const Library> library,
            const LoadOptions& options) try {
  if (!options.image_inputs.empty()) {
    Fail(ErrorCode::kUnsupported, "it is compiled already, so it takes no image inputs");
  }
  File file = Parse(executable);
  GivenWeights weights(options);
  BindLateConstants(file, weights);
  Code code = Translate(file);

  const size_t main = FindMain(file);
  const auto main_index = static_cast<int32_t>(main) + 1;
  RequireTensorInputs(file.functions[main]);
  Inference inference = InferTypes(code, main_index);
  code.executable.packed_calls = std::move(inference.calls);
  AddEntry(code, file.functions[main], main_index, inference.results, weights);
  weights.RequireAllTaken();
  ApplyShapes(code.inputs, options);
  code.executable.dialect = CreateDialect(FindKernels(file.kernels, std::move(library), options));
  return code;
} catch (const Error&) {
  RethrowWithContext("the Relay executable");
}

}  // namespace tensorrt::tvm::relay
