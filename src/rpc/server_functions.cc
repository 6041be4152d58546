#include "rpc/server_functions.h"

#include <tensorrt/device_api.h>

#include <memory>
#include <utility>

#include "base/dtype.h"
#include "base/error.h"
#include "base/file.h"
#include "device/dltensor.h"
#include "rpc/model_modules.h"
#include "rpc/time_evaluator.h"

namespace tensorrt::rpc {
namespace {

constexpr DLDataType kRawBytesType{kDLOpaqueHandle, 8, 1};

int IntArgument(const PackedValue& value) {
  const int64_t number = value.As<int64_t>();
  if (number < 0 || !std::in_range<int>(number)) {
    Fail(ErrorCode::kInvalidArgument, "the argument {} is out of range", number);
  }
  return static_cast<int>(number);
}

DLDevice DeviceArgument(const PackedValue& type, const PackedValue& id) {
  if (IntArgument(type) != kDLCPU && IntArgument(type) != kDLOpenCL &&
      IntArgument(type) != kDLWebGPU) {
    Fail(ErrorCode::kDevice, "there is no device of type {}", IntArgument(type));
  }
  return {static_cast<DLDeviceType>(IntArgument(type)), IntArgument(id)};
}

PackedValue Download(ServerContext& context, PackedArgs args) {
  auto file = std::make_shared<MappedFile>(context.uploads.PathOf(args[0]));
  const auto bytes = static_cast<int64_t>(file->Bytes().size());
  DLTensor tensor = ByteRange(const_cast<std::byte*>(file->Bytes().data()), kHost, 0, bytes);
  tensor.dtype = kRawBytesType;
  return NDArray::Wrap(tensor, std::move(file));
}

PackedValue Remove(ServerContext& context, PackedArgs args) {
  context.uploads.Remove(args[0]);
  return {};
}

PackedValue LoadModule(ServerContext& context, PackedArgs args) {
  return LoadFileModule(context.uploads, args[0], context.options.allow_native_code);
}

PackedValue GetModuleFunction(ServerContext&, PackedArgs args) {
  const PackedFunc function = FindFunction(args[0], args[1].As<std::string>());
  return function ? PackedValue(function) : PackedValue();
}

// Takes the graph's JSON, its library, and a type and an id for each device.
PackedValue CreateGraphExecutor(ServerContext&, PackedArgs args) {
  DLDevice device = DeviceArgument(args[2], args[3]);
  for (size_t i = 4; i < args.size() && IsHost(device); i += 2) {
    device = DeviceArgument(args[i], args[i + 1]);
  }
  return args[1].As<Module>().GetFunction(kCreateFromGraph)(device, args[0]);
}

PackedValue MakeTimeEvaluator(ServerContext& context, PackedArgs args) {
  const auto& name = args[1].As<std::string>();
  const PackedFunc function =
      args[0].Is<Module>() ? FindFunction(args[0], name) : FindServerFunction(context, name);
  if (!function) Fail(ErrorCode::kInvalidArgument, "there is no function {} to time", Quoted(name));
  // Older clients leave out the bytes to flush, which come before the last argument.
  if (!args[args.size() - 1].As<std::string>().empty()) {
    Fail(ErrorCode::kUnsupported, "the server has no functions to run before a measurement");
  }
  const TimingPlan plan{.device = DeviceArgument(args[2], args[3]),
                        .calls = IntArgument(args[4]),
                        .repeats = IntArgument(args[5]),
                        .min_repeat_ms = IntArgument(args[6]),
                        .cooldown_ms = IntArgument(args[8]),
                        .repeats_per_cooldown = IntArgument(args[9]),
                        .flush_bytes = args.size() > 11 ? IntArgument(args[10]) : 0};
  return PackedFunc([&context, function, plan](PackedArgs timed_args) -> PackedValue {
    const NDArray seconds = TimeCalls(function, timed_args, plan, context.channel);
    return seconds.CreateView({static_cast<int64_t>(seconds.ByteSize())}, kRawBytesType);
  });
}

struct Builtin {
  std::string_view name;
  PackedValue (*body)(ServerContext&, PackedArgs);
};

constexpr Builtin kBuiltins[] = {
    {"tvm.rpc.server.download", Download},
    {"tvm.rpc.server.remove", Remove},
    {kLoadModuleFunction, LoadModule},
    {kModuleLookupFunction, GetModuleFunction},
    {"tvm.graph_executor.create", CreateGraphExecutor},
    {"runtime.RPCTimeEvaluator", MakeTimeEvaluator},
};

}  // namespace

PackedFunc FindServerFunction(ServerContext& context, std::string_view name) {
  for (const Builtin& builtin : kBuiltins) {
    if (builtin.name != name) continue;
    return PackedFunc(
        [&context, &builtin](PackedArgs args) { return builtin.body(context, args); });
  }
  return FindFunction(context.app_functions, name);
}

bool IsRawBytes(const PackedValue& result) {
  return result.Is<NDArray>() && IsHost(result.AsTensor().device) &&
         SameDataType(result.AsTensor().dtype, kRawBytesType);
}

}  // namespace tensorrt::rpc
