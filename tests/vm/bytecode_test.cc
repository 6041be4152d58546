#include "runtime/vm/bytecode.h"

#include <functional>

#include "backend/packing.h"
#include "device/host_array.h"
#include "passes/place/placement.h"
#include "runtime/vm/compiler.h"
#include "runtime/vm/virtual_machine.h"
#include "support/errors.h"
#include "support/reference.h"
#include "vm/sketch.h"

namespace tensorrt::test {
namespace {

using enum vm::Opcode;
using vm::Executable;
using vm::kAbsent;

class OneRun final : public RunContext {
 public:
  explicit OneRun(const std::atomic<bool>& is_cancelled) { cancelled = &is_cancelled; }

  Buffer ReserveOutput(size_t, std::span<const int64_t> shape) override {
    output = HostArray({shape.begin(), shape.end()}, DType::kFloat32);
    return BufferOf(output);
  }

  NDArray output;
};

/// Forges bytecode for a model that adds x [n] to itself, in a branch.
class Bytecode : public ::testing::Test {
 protected:
  static Graph PlacedGraph(const Backend& backend) {
    Sketch s;
    const ValueId x = s.Input("x", {s.NewDim("n")});
    const auto list = [&] {
      return Values{s.Sequence({op::SequenceKind::kMake}, {x, x}, {DType::kFloat32, {0}})};
    };
    const ValueId twice = s.Add(op::Concat{}, {x, x}, "join");
    const ValueId pair = s.If(s.Constant(Flag(true)), list, list)[0];
    const ValueId joined =
        s.Sequence({op::SequenceKind::kConcat}, {pair}, {DType::kFloat32, {s.NewDim("m")}});
    s.Output(s.Sum(twice, joined));
    Place(s.graph, backend, backend, /*strict=*/true);
    return s.graph;
  }

  std::unique_ptr<Engine> Load() { return vm::CreateVirtualMachine(executable, program, queues); }

  NDArray Run(Engine& engine) {
    const std::atomic<bool> is_cancelled = false;
    const NDArray x = Reals({3}, {1, 2, 3});
    const int64_t symbols[] = {3, 0};
    OneRun run(is_cancelled);
    run.inputs = {&x, 1};
    run.symbols = symbols;
    engine.Run(run);
    return run.output;
  }

  /// Register 0 is x.
  void SetMain(std::vector<vm::Instruction> code) {
    code.push_back({kRet, {kAbsent}});
    executable.functions[0] = {"main", 1, static_cast<int32_t>(code.size()) + 1, code};
  }

  const std::shared_ptr<Backend> backend = CreateReferenceBackend();
  const Program program{PlacedGraph(*backend), backend, backend, {}};
  Queues queues{program};
  Executable executable = vm::Compile(program);

  // The compiler numbers these in the order that it meets them.
  static constexpr int32_t kJoin = 0;
  static constexpr int32_t kTypeOf2N = 0;
  static constexpr int32_t kTrue = vm::ConstantField(0);
};

TEST_F(Bytecode, IsDisassembled) {
  const std::string text = Load()->Disassemble();
  for (const char* line :
       {"VM VirtualDevice[0]: device type 1, id 0 and mem_scope global\n",
        "constant c0: bool[] on cpu in global\n", "0  alloc_storage $1, float32[2*'n'] @0\n",
        "2  invoke_kernel concat, $0, $0, $1  # 'join'\n", "3  if c0, 8\n",
        "bind_joined_extent 'm', $2, 0, 0\n", "ret _\n"}) {
    EXPECT_THAT(text, ::testing::HasSubstr(line));
  }
}

TEST_F(Bytecode, CallsFunctionsThatTakeAndReturnTuples) {
  executable.functions.push_back({"second", 1, 2, {{kGetField, {1, 0, 1}}, {kRet, {1}}}});
  executable.functions.push_back({"join",
                                  1,
                                  3,
                                  {{kMakeList, {1, kTrue, 0}},
                                   {kInvoke, {1, 1, 1}},
                                   {kAllocStorage, {2, kTypeOf2N}},
                                   {kAllocTensor, {2, 2, 0, kTypeOf2N}},
                                   {kInvokeKernel, {kJoin, 0, 1, 2}},
                                   {kMakeList, {1, 0, 2}},
                                   {kRet, {1}}}});
  SetMain({{kInvoke, {1, 2, 0}},
           {kInvoke, {1, 1, 1}},
           {kAllocOutput, {2, 0, kTypeOf2N, kTypeOf2N}},
           {kDeviceCopy, {1, 2}}});
  EXPECT_TRUE(Matches(Run(*Load()), Reals({6}, {1, 2, 3, 1, 2, 3})));
}

struct Forgery {
  const char* message;
  std::vector<vm::Instruction> code;
};

TEST_F(Bytecode, TheVerifierRefusesForgedCode) {
  const Forgery forgeries[] = {
      {"no opcode 200", {{static_cast<vm::Opcode>(200)}}},
      {"number of fields", {{kMove, {1}}}},
      {"number of fields", {{kGoto, {1, 1}}}},
      {"no register 99", {{kMove, {1, 99}}}},
      {"no register -2", {{kMove, {kTrue, 0}}}},
      {"no register -1", {{kMove, {1, kAbsent}}}},
      {"no constant 7", {{kMove, {1, vm::ConstantField(7)}}}},
      {"no constant 2147483646", {{kMove, {1, INT32_MIN}}}},
      {"no type 9", {{kAllocStorage, {1, 9}}}},
      {"no kernel 9", {{kInvokeKernel, {9}}}},
      {"no output 1", {{kAllocOutput, {1, 1, 0, 0}}}},
      {"no symbol 2", {{kBindExtent, {2, 0, 0}}}},
      {"no function 1", {{kInvoke, {1, 1}}}},
      {"no instruction 2", {{kGoto, {2}}}},
      {"no instruction -1", {{kIf, {kTrue, -1}}}},
      {"no origin 99", {{kKill, {}, 99}}},
      {"negative", {{kBindExtent, {0, 0, -1}}}},
      {"number of arguments", {{kInvoke, {1, 0}}}},
      {"number of operands", {{kInvokeKernel, {kJoin, 0, 0}}}},
      {"other operands", {{kInvokeKernel, {kJoin, 0, 0, kAbsent}}}},
      {"instruction 0: register 1 may be empty", {{kMove, {0, 1}}}},
      {"instruction 1: register 0 may be empty", {{kKill, {0}}, {kMove, {1, 0}}}},
      {"instruction 2: register 1 may be empty",
       {{kIf, {kTrue, 2}}, {kMove, {1, 0}}, {kMove, {0, 1}}}},
      {"instruction 0: register 0 may be empty",
       {{kMove, {1, 0}}, {kKill, {0}}, {kIf, {kTrue, 0}}}},
      {"wrong kind", {{kAllocStorage, {1, 0}}, {kMove, {2, 1}}, {kCheckShape, {2, 0}}}},
      {"wrong kind", {{kMove, {1, kTrue}}, {kGetField, {1, 1, 0}}}},
  };
  for (const Forgery& forgery : forgeries) {
    SetMain(forgery.code);
    EXPECT_ERROR(Load(), kInvalidModel, forgery.message);
  }
}

TEST_F(Bytecode, TheVerifierRefusesForgedTables) {
  const Node stranger{op::Concat{}};
  const std::pair<const char*, std::function<void(Executable&)>> forgeries[] = {
      {"model's inputs", [](Executable& e) { e.functions.clear(); }},
      {"model's inputs", [](Executable& e) { e.functions[0].parameters = 0; }},
      {"number of registers", [](Executable& e) { e.functions[0].registers = INT32_MAX; }},
      {"number of registers", [](Executable& e) { e.functions[0].registers = -1; }},
      {"without returning", [](Executable& e) { e.functions[0].code.pop_back(); }},
      {"no code", [](Executable& e) { e.functions.emplace_back(); }},
      {"no virtual device 5", [](Executable& e) { e.types[0].device = 5; }},
      {"no symbol 7", [](Executable& e) { e.types[0].type.shape[0] = Dim(Symbol{7}); }},
      {"scope", [](Executable& e) { e.types[0].format.scope = MemoryScope::kTexture; }},
      {"no textures", [](Executable& e) { e.devices[0].scope = MemoryScope::kTexture; }},
      {"neither the host",
       [](Executable& e) {
         e.devices[0].device = {kDLOpenCL, 3};
       }},
      {"symbols are not", [](Executable& e) { e.symbols.emplace_back(); }},
      {"not one of the model's", [&](Executable& e) { e.kernels[0] = &stranger; }},
  };
  for (const auto& [message, forge] : forgeries) {
    executable = vm::Compile(program);
    forge(executable);
    EXPECT_ERROR(Load(), kInvalidModel, message);
  }
}

TEST_F(Bytecode, WhatTheVerifierCannotKnowFailsTheRun) {
  const vm::Instruction output{kAllocOutput, {1, 0, kTypeOf2N, kTypeOf2N}};
  const Forgery forgeries[] = {
      {"without all of the outputs", {}},
      {"made twice", {output, output}},
      {"does not fit its storage", {{kAllocStorage, {1, 0}}, {kAllocTensor, {1, 1, 64, 0}}}},
      {"as operand 2", {{kInvokeKernel, {kJoin, 0, 0, 0}}}},
      {"as operand 1", {output, {kInvokeKernel, {kJoin, 0, kTrue, 1}}}},
      {"cannot copy", {output, {kDeviceCopy, {0, 1}}}},
      {"cannot copy", {{kDeviceCopy, {0, 0}}}},
      {"wrong kind", {{kGetField, {1, 0, 0}}}},
      {"no field 1", {{kMakeList, {1, 0}}, {kGetField, {1, 1, 1}}}},
  };
  for (const Forgery& forgery : forgeries) {
    SetMain(forgery.code);
    const std::unique_ptr<Engine> engine = Load();
    EXPECT_ERROR(Run(*engine), kInvalidModel, forgery.message);
  }
  SetMain({{kInvoke, {1, 0, 0}}});
  EXPECT_ERROR(Run(*Load()), kLimitExceeded, "calls are nested too deeply");
  SetMain({{kMakeList, {0, 0}}, {kGoto, {0}}});
  EXPECT_ERROR(Run(*Load()), kLimitExceeded, "lists are in use at once");
}

TEST_F(Bytecode, EveryChangedFieldGivesAnErrorOrAWholeOutput) {
  const Executable original = executable;
  const std::vector<vm::Instruction>& code = original.functions[0].code;
  int refused = 0;
  for (size_t pc = 0; pc < code.size(); ++pc) {
    for (size_t field = 0; field < code[pc].fields.size(); ++field) {
      // A jump backwards would be a valid, endless loop.
      if (code[pc].opcode == kGoto) continue;
      for (int32_t value = -3; value < 6; ++value) {
        executable = original;
        executable.functions[0].code[pc].fields[field] = value;
        try {
          EXPECT_TRUE(Run(*Load()).Defined());
        } catch (const Error& error) {
          EXPECT_NE(error.Code(), ErrorCode::kInternal) << error.what();
          ++refused;
        }
      }
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace tensorrt::test
