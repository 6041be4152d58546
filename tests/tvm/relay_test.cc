#include "executor/fixture.h"
#include "tvm/relay/file.h"

// Relay VM executables written by hand, with the app's functions as kernels. The suite "tvm" runs
// those that a compiler wrote.

namespace tensorrt::test {
namespace {

using tvm::relay::Instruction;
using enum tvm::relay::Opcode;

template <typename T>
std::string Raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Text(const std::string& text) { return Raw(uint64_t{text.size()}) + text; }

template <typename T, typename Write>
std::string List(const std::vector<T>& items, Write write) {
  std::string bytes = Raw(uint64_t{items.size()});
  for (const T& item : items) bytes += write(item);
  return bytes;
}

std::string Numbers(const Extents& numbers) { return List(numbers, Raw<int64_t>); }

struct RelayFunction {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<Instruction> code;
  int64_t device = 0;  ///< Of every parameter.

  std::string Bytes() const {
    const size_t registers = parameters.size() + code.size();
    std::string bytes =
        List<std::string>({name, std::to_string(registers), std::to_string(code.size())}, Text) +
        List(parameters, Text) + Numbers(Extents(parameters.size(), device));
    for (const auto& [opcode, fields] : code) {
      auto hash = static_cast<uint64_t>(opcode);
      for (const uint64_t field : fields) hash ^= field + 0x9e3779b9 + hash * 64 + hash / 4;
      Extents words{static_cast<int64_t>(hash), static_cast<int64_t>(opcode)};
      words.insert(words.end(), fields.begin(), fields.end());
      bytes += Numbers(words);
    }
    return bytes;
  }
};

NDArray Wrapped(const PackedValue& value) { return NDArray::Wrap(value.AsTensor()); }

// The last operand receives f(element of the first, first element of the second to last).
CustomKernel Elementwise(double (*f)(double, double)) {
  return {PackedFunc([f](PackedArgs args) {
    std::vector<double> values = ToReals(Wrapped(args[0]));
    const std::vector<double> other = ToReals(Wrapped(args[args.size() - 2]));
    for (double& value : values) value = f(value, other.empty() ? 0 : other[0]);
    const NDArray result = Wrapped(args[args.size() - 1]);
    result.CopyFrom(Reals(Wrapped(args[0]).Shape(), values, ToDType(result.DType())));
    return PackedValue();
  })};
}

constexpr int64_t kAdd = 0;
constexpr int64_t kTimes = 1;

struct Relay {
  std::vector<RelayFunction> functions;
  std::vector<std::string> constants{};  ///< Names of late-bound ones, or else numbers.
  std::vector<std::pair<int32_t, std::string>> devices{{kDLCPU, ""}};
  bool has_scopes = true;

  std::string Bytes() const {
    const auto device = [&](const auto& entry) {
      return Raw(entry.first) + Raw(int32_t{0}) + (has_scopes ? Text(entry.second) : "");
    };
    const auto constant = [](const std::string& text) {
      if (text.starts_with("const_")) return Raw(uint32_t{1}) + Text(text);
      return Raw(uint32_t{0}) + Raw(0xDD5E40F096B4A13F) + Raw(uint64_t{0}) + Raw(DLDevice{kDLCPU}) +
             Raw(int32_t{0}) + Raw(DLDataType{kDLInt, 64, 1}) +
             Text(Raw<int64_t>(std::stoll(text)));
    };
    return Raw(0xD225DE2F4214151D) + Text("0.14.0") + List(devices, device) + Raw(int32_t{0}) +
           List(functions, [](const auto& function) { return Text(function.name); }) +
           List(constants, constant) + Numbers(Extents(constants.size())) +
           List<std::string>({"add", "times"}, Text) + Raw(uint64_t{0}) +
           List<RelayFunction>({functions.rbegin(), functions.rend()},
                               std::mem_fn(&RelayFunction::Bytes));
  }
};

Model LoadBytes(const std::string& bytes, LoadOptions options = {}) {
  options.kernels.try_emplace("add", Elementwise([](double a, double b) { return a + b; }));
  options.kernels.try_emplace("times", Elementwise([](double a, double b) { return a * b; }));
  return Model::Load(bytes.data(), bytes.size(), options);
}

NDArray Infer(const Relay& relay, const NDArray& input, const LoadOptions& options = {}) {
  Executor executor(LoadBytes(relay.Bytes(), options));
  executor.SetInput(0, input);
  executor.Run();
  return executor.GetOutput(0);
}

// Writes to register `to` an int64 [1] on which `kernel` has worked. It uses the next one too.
std::vector<Instruction> Compute(int64_t to, int64_t kernel, int64_t a, int64_t b) {
  return {{kAllocStorage, {0x55aa55aa55aa, 64, 0, 64, 1, 0, 1, to, 1}},
          {kLoadConsti, {0, to + 1}},
          {kAllocTensor, {to, to + 1, 0, 64, 1, 1, to, 1}},
          {kInvokePacked, {kernel, 3, 1, a, b, to}}};
}

std::vector<Instruction> Joined(const std::vector<std::vector<Instruction>>& parts) {
  std::vector<Instruction> code;
  for (const auto& part : parts) code.insert(code.end(), part.begin(), part.end());
  return code;
}

// main(x float32 [n], any) = (x * c, (shape of x, any)), sized by a kernel.
Relay Scaled() {
  return {{{"main",
            {"x", "any"},
            Joined({{{kShapeOf, {0, 2}}, {kLoadConst, {0, 0, 3}}},
                    Compute(4, kTimes, 2, 3),
                    {{kAllocStorage, {4, 64, 2, 32, 1, 0, 0, 6}},
                     {kAllocTensorReg, {6, 5, 2, 2, 32, 1, 7}},
                     {kKillRegister, {6}},
                     {kLoadConst, {1, 0, 3}},
                     {kAllocAdt, {0, 2, 8, 0, 3}},
                     {kInvokePacked, {kTimes, 2, 1, 8, 7}},
                     {kReshapeTensor, {7, 2, 9}},
                     {kAllocAdt, {0, 2, 10, 2, 1}},
                     {kAllocAdt, {0, 2, 11, 9, 10}},
                     {kRet, {11}}}})}},
          {"4", "3"}};
}

// main(n) counts from 0 up to n by calling a closure, and returns the count.
Relay Counting() {
  return {{{"main",
            {"n"},
            {{kAllocClosure, {1, 1, 1, 0}},
             {kLoadConsti, {0, 2}},
             {kInvokeClosure, {1, 1, 3, 2}},
             {kRet, {3}}}},
           {"loop",
            {"n", "i"},
            Joined({{{kIf, {1, 0, 1, 3}}, {kMove, {1, 2}}, {kGoto, {10}}, {kLoadConsti, {1, 3}}},
                    Compute(4, kAdd, 1, 3),
                    {{kAllocClosure, {1, 1, 6, 0}},
                     {kInvokeClosure, {6, 1, 7, 4}},
                     {kKillRegister, {4}},
                     {kMove, {7, 2}},
                     {kRet, {2}}}})}}};
}

TEST(Relay, RunsEveryShapeAndInfersWhatItCanOfTheOutputs) {
  Executor executor(LoadBytes(Scaled().Bytes()));
  EXPECT_FALSE(executor.Inputs()[0].is_typed);
  ASSERT_EQ(executor.Outputs().size(), 3);
  EXPECT_FALSE(executor.Outputs()[2].is_typed);
  for (const auto& [count, any] :
       {std::pair{3, Ramp({2})}, {0, Integers({2}, {7, 8})}, {70, Ramp({})}}) {
    const NDArray x = Ramp({count});
    executor.SetInput("x", x);
    executor.SetInput("any", any);
    executor.Run();
    std::vector<double> expected = ToReals(x);
    for (double& value : expected) value *= 3;
    EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({count}, expected)));
    EXPECT_TRUE(Matches(executor.GetOutput("output_1"), Integers({1}, {count})));
    EXPECT_TRUE(Matches(executor.GetOutput(2), any));
  }
  EXPECT_EQ(executor.Profile().size(), 2);
  EXPECT_THAT(executor.Disassemble(), ::testing::HasSubstr("invoke_packed 'times', 1, $8, $7\n"));

  executor.SetInput("x", Ramp({2, 2}));
  EXPECT_ERROR(executor.Run(), kInvalidArgument, "kernel 'times', given (int64[2], int64[])");
}

TEST(Relay, KernelsReadABoundInputInPlace) {
  const void* seen = nullptr;
  const CustomKernel times = Elementwise([](double a, double b) { return a * b; });
  const PackedFunc spy([&](PackedArgs args) {
    seen = args[0].AsTensor().data;
    return times.cpu.Call(args);
  });
  Executor executor(LoadBytes(
      Scaled().Bytes(),
      {.shapes = {{"x", {16}}}, .weights = {{"any", Ramp({1})}}, .kernels = {{"times", {spy}}}}));
  ASSERT_EQ(executor.Inputs().size(), 1);
  const NDArray frames = Ramp({32});
  const NDArray second = frames.CreateView({16}, frames.DType(), 64);
  executor.SetInputZeroCopy("x", second);
  executor.Run();
  EXPECT_EQ(seen, second.GetNativePtr());
  EXPECT_ERROR(executor.SetInputZeroCopy("x", frames.CreateView({16}, frames.DType(), 4)),
               kInvalidArgument, "alignment of 64");
  EXPECT_ERROR(executor.SetInput("x", frames), kInvalidArgument, "has shape [16]");
}

TEST(Relay, ALoopTakesNoStackAndCanBeCancelled) {
  constexpr int64_t kDeeperThanCallsNest = 300'000;
  const PackedFunc add([](PackedArgs args) {
    const auto at = [&](int i) -> auto& { return *static_cast<int64_t*>(args[i].AsTensor().data); };
    at(2) = at(0) + at(1);
    return PackedValue();
  });
  Executor executor(LoadBytes(Counting().Bytes(), {.kernels = {{"add", {add}}}}));
  const NDArray count = Integers({1}, {kDeeperThanCallsNest});
  executor.SetInput(0, Integers({1}, {-1}));
  const Completion endless = executor.RunAsync();
  executor.Cancel();
  EXPECT_ERROR(endless.Wait(), kCancelled, "cancelled");
  executor.SetInput(0, count);
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), count));
  EXPECT_LT(executor.Memory().activation_bytes, 1024);
}

TEST(Relay, BuildsMatchesAndReleasesALongList) {
  constexpr int64_t kNil = -0x7f000000;
  constexpr int64_t kCons = kNil + 1;
  // build(n, i, list) puts i in front of the list, for each i below n.
  const RelayFunction build{
      "build",
      {"n", "i", "list"},
      Joined({{{kIf, {1, 0, 1, 2}}, {kRet, {2}}, {kLoadConsti, {1, 3}}},
              Compute(4, kAdd, 1, 3),
              {{kAllocAdt, {kCons, 2, 6, 3, 2}}, {kInvoke, {1, 3, 7, 0, 4, 6}}, {kRet, {7}}}})};
  Relay relay{{{"main",
                {"n"},
                {{kLoadConsti, {0, 1}},
                 {kAllocAdt, {kNil, 0, 2}},
                 {kInvoke, {1, 3, 3, 0, 1, 2}},
                 {kGetTag, {3, 4}},
                 {kLoadConsti, {kCons, 5}},
                 {kIf, {4, 5, 1, 3}},
                 {kGetField, {3, 0, 6}},
                 {kRet, {6}},
                 {kFatal, {}}}},
               build}};
  EXPECT_TRUE(Matches(Infer(relay, Integers({1}, {100'000})), Integers({1}, {1})));
  EXPECT_ERROR(Infer(relay, Integers({1}, {0})), kInvalidArgument, "no case for this value");

  relay.functions[0].code[7] = {kRet, {3}};
  EXPECT_ERROR(LoadBytes(relay.Bytes()), kUnsupported, "not a fixed number of tensors");
}

TEST(Relay, StopsAtTheMemoryLimit) {
  Executor executor(LoadBytes(Scaled().Bytes(), {.limits = {.max_memory_bytes = 1 << 16}}));
  executor.SetInput("any", Ramp({}));
  executor.SetInputZeroCopy("x", Ramp({1 << 15}));
  EXPECT_ERROR(executor.Run(), kLimitExceeded, "Limits::max_memory_bytes");
  executor.SetInput("x", Ramp({2}));
  executor.Run();
  EXPECT_TRUE(Matches(executor.GetOutput(0), Reals({2}, {0, 3})));
}

TEST(Relay, TakesLateBoundConstantsAndTheLayoutBeforeScopes) {
  Relay relay{{{"main",
                {"x"},
                {{kLoadConst, {0, 1}},
                 {kLoadConst, {1, 2}},
                 {kLoadConsti, {0, 3}},
                 {kAllocStorage, {2, 64, 2, 32, 1, 0, 4}},
                 {kAllocTensor, {4, 3, 2, 32, 1, 1, 5, 2}},
                 {kInvokePacked, {kAdd, 3, 1, 0, 1, 5}},
                 {kRet, {5}}}}},
              {"const_0", "8"}};
  relay.has_scopes = false;
  const LoadOptions options{.weights = {{"const_0", Reals({1}, {10})}}};
  EXPECT_TRUE(Matches(Infer(relay, Ramp({2}), options), Reals({2}, {10, 11})));
  const Model model = LoadBytes(relay.Bytes(), options);
  EXPECT_EQ(model.Outputs()[0].shape, Extents{2});
  EXPECT_ERROR(model.SavePlan("unused.tplan"), kUnsupported, "ship it as it is");
  EXPECT_ERROR(Executor(model, {.kind = ExecutorKind::kGraph}), kUnsupported, "needs the VM");
  EXPECT_ERROR(LoadBytes(relay.Bytes()), kInvalidArgument, "'const_0' is late-bound");
  EXPECT_ERROR(LoadBytes(Scaled().Bytes(), options), kInvalidArgument,
               "'const_0' is no late-bound");
  const std::string bytes = Scaled().Bytes();
  EXPECT_ERROR(Model::Load(bytes.data(), bytes.size()), kInvalidArgument, "'add' 'times'");
}

TEST(Relay, CopiesBetweenTheHostBuffersAndTextures) {
  const Target& target = AllTargets().at(1);
  if (const std::string why = target.WhyMissing(); !why.empty()) GTEST_SKIP() << why;
  const Relay relay{{{"main",
                      {"x"},
                      {{kDeviceCopy, {0, 2, 3, 1}},
                       {kDeviceCopy, {1, 3, 0, 2}},
                       {kDeviceCopy, {2, 0, 1, 3}},
                       {kAllocAdt, {0, 3, 4, 1, 2, 3}},
                       {kRet, {4}}},
                      2}},
                    {},
                    {{kDLCPU, ""},
                     {kDLOpenCL, "global"},
                     {kDLOpenCL, "global.texture"},
                     {kDLOpenCL, "global.texture-weight"}}};
  const Model model = LoadBytes(relay.Bytes());
  EXPECT_ERROR(Executor{model}, kUnsupported, "compiled for an OpenCL device");
  Executor executor(model, target.options);
  for (const NDArray& x : {Ramp({2, 3, 5, 4}), Ramp({2, 2, 3, 4}, 500)}) {
    executor.SetInputZeroCopy(0, x.CopyTo(target.options.device));
    executor.Run();
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(Matches(executor.GetOutput(i), x)) << i;
  }
  EXPECT_EQ(executor.GetFunction("get_virtual_devices")().As<std::string>(),
            "VM VirtualDevice[0]: device type 1, id 0 and mem_scope \n"
            "VM VirtualDevice[1]: device type 4, id 0 and mem_scope global\n"
            "VM VirtualDevice[2]: device type 4, id 0 and mem_scope global.texture\n"
            "VM VirtualDevice[3]: device type 4, id 0 and mem_scope global.texture-weight\n");
}

// Returns whether it was refused.
bool RefusesOrRuns(const std::string& bytes) {
  try {
    Executor executor(LoadBytes(bytes), {.threads = 1});
    for (int i = 0; i < std::ssize(executor.Inputs()); ++i) executor.SetInput(i, Ramp({3}));
    executor.Run();
    return false;
  } catch (const Error& error) {
    EXPECT_NE(error.Code(), ErrorCode::kInternal) << error.what();
    return true;
  }
}

TEST(Relay, RefusesEveryTruncationAndSurvivesEveryForgedCount) {
  const std::string bytes = Scaled().Bytes();
  ASSERT_FALSE(RefusesOrRuns(bytes));
  size_t refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THROW(LoadBytes(bytes.substr(0, at)), Error) << at;
    for (const uint64_t count : {UINT64_MAX, uint64_t{1} << 61, uint64_t{INT32_MAX}}) {
      refused += RefusesOrRuns(std::string(bytes).replace(at, sizeof count, Raw(count)));
    }
  }
  EXPECT_GT(refused, 2.9 * static_cast<double>(bytes.size()));
}

TEST(Relay, RefusesOrRunsEveryForgedField) {
  const std::vector<Instruction> code = Scaled().functions[0].code;
  int refused = 0;
  for (size_t pc = 0; pc < code.size(); ++pc) {
    for (size_t field = 0; field < code[pc].fields.size(); ++field) {
      for (const int64_t value : Extents{-2, 0, 1, 2, 4, 7, 8, 1000, int64_t{1} << 32}) {
        Relay forged = Scaled();
        forged.functions[0].code[pc].fields[field] = value;
        refused += RefusesOrRuns(forged.Bytes());
      }
    }
  }
  EXPECT_GT(refused, 400);

  const std::pair<const char*, std::vector<Instruction>> faults[] = {
      {"instruction 0: there is no opcode 21", {{tvm::relay::Opcode{21}, {}}}},
      {"a jump has no target", {{kGoto, {0}}}},
      {"register 1 may be empty", {{kRet, {1}}}},
      {"ends without returning", {{kMove, {0, 1}}}},
      {"no packed kernel 2", {{kInvokePacked, {2, 0, 0}}, {kRet, {0}}}},
      {"number of arguments", {{kInvoke, {0, 0, 1}}, {kRet, {1}}}},
      {"would write to an input", {{kInvokePacked, {kAdd, 2, 1, 0, 0}}, {kRet, {0}}}},
  };
  for (const auto& [message, faulty] : faults) {
    EXPECT_ERROR(Infer({{{"main", {"x"}, faulty}}}, Ramp({1})), kInvalidModel, message);
  }
}

}  // namespace
}  // namespace tensorrt::test
