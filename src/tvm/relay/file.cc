#include "tvm/relay/file.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "device/dltensor.h"
#include "tvm/relay/import.h"

namespace tensorrt::tvm::relay {
namespace {

constexpr size_t kCountBytes = sizeof(uint64_t);

void Require(bool condition, const char* problem) {
  if (!condition) Fail(ErrorCode::kInvalidModel, "{}", problem);
}

int32_t DeviceIndex(int64_t index, const File& file) {
  if (index >= 0 && index < std::ssize(file.devices)) return static_cast<int32_t>(index);
  Fail(ErrorCode::kInvalidModel, "there is no virtual device {}", index);
}

// Scopes came during the development of 0.14, so the version does not tell. Without them, what
// follows the first device never looks like one.
bool StartsWithScope(Reader in) {
  constexpr uint64_t kLongestScope = 64;
  const auto length = in.Read<uint64_t>();
  return length == 0 || (length <= kLongestScope && AsText(in.Take(length)).starts_with("global"));
}

void ReadDevices(Reader& in, File& file) {
  file.devices.resize(in.Count(sizeof(DLDevice)));
  bool has_scopes = false;
  for (vm::VirtualDevice& place : file.devices) {
    const auto type = in.Read<int32_t>();
    if (type != kDLCPU && type != kDLOpenCL) {
      Fail(ErrorCode::kUnsupported, "it was compiled for device type {}, not the CPU or OpenCL",
           type);
    }
    in.Take(sizeof(int32_t));  // The executor's device takes the place of the id.
    if (&place == file.devices.data()) has_scopes = StartsWithScope(in);
    const std::string_view scope = has_scopes ? in.Text() : "";
    place = {{static_cast<DLDeviceType>(type), 0}, ParseMemoryScope(scope), !scope.empty()};
    Require(type != kDLCPU || !IsTexture(place.scope), "the CPU has no textures");
  }
  file.host = DeviceIndex(in.Read<int32_t>(), file);
  Require(IsHost(file.devices[file.host].device), "the host is no CPU");
}

void ReadConstants(Reader& in, File& file) {
  file.constants.resize(in.Count(sizeof(uint32_t) + kCountBytes));
  for (Constant& constant : file.constants) {
    const auto is_late_bound = in.Read<uint32_t>();
    Require(is_late_bound <= 1, "a constant is of no known kind");
    if (is_late_bound != 0) {
      constant.name = in.Text();
    } else {
      constant.value = in.Tensor();
    }
  }
  const std::vector<int64_t> devices = in.Integers();
  Require(devices.size() == file.constants.size(), "not every constant has one device");
  for (size_t i = 0; i < devices.size(); ++i) {
    file.constants[i].device = DeviceIndex(devices[i], file);
  }
}

void SkipKernelAttributes(Reader& in) {
  for (size_t kernels = in.Count(2 * kCountBytes); kernels > 0; --kernels) {
    in.Take(sizeof(uint64_t));
    for (size_t texts = 2 * in.Count(2 * kCountBytes); texts > 0; --texts) in.Text();
  }
}

Instruction ReadInstruction(Reader& in) {
  const std::vector<int64_t> words = in.Integers();
  Require(words.size() >= 2, "an instruction has no opcode");
  Instruction instruction{static_cast<Opcode>(words[1]), {words.begin() + 2, words.end()}};
  auto hash = static_cast<uint64_t>(words[1]);
  for (const uint64_t field : instruction.fields) {
    hash ^= field + 0x9e3779b9 + (hash << 6) + (hash >> 2);
  }
  Require(hash == static_cast<uint64_t>(words[0]), "an instruction is damaged: its hash differs");
  return instruction;
}

int32_t ParseCount(const std::string& text) {
  constexpr size_t kMaxDigits = 9;
  Require(!text.empty() && text.size() <= kMaxDigits &&
              text.find_first_not_of("0123456789") == std::string::npos,
          "a function's count of registers or instructions is out of range");
  return std::stoi(text);
}

Function ReadFunction(Reader& in, const File& file) {
  const std::vector<std::string> header = in.Texts();
  Require(header.size() == 3, "a function's header is damaged");
  Function function{header[0], ParseCount(header[1]), in.Texts()};
  for (const int64_t device : in.Integers()) {
    function.parameter_devices.push_back(DeviceIndex(device, file));
  }
  Require(function.parameter_devices.size() == function.parameters.size(),
          "not every parameter has one device");
  for (int32_t count = ParseCount(header[2]); count > 0; --count) {
    function.code.push_back(ReadInstruction(in));
  }
  return function;
}

// The code lists them in an order of its own.
void ReadFunctions(Reader& in, const std::vector<std::string>& names, File& file) {
  Require(in.Read<uint64_t>() == names.size(), "not every function has code");
  std::map<std::string, int64_t> unread;
  for (int64_t i = 0; i < std::ssize(names); ++i) unread[names[i]] = i;
  file.functions.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    Function function = ReadFunction(in, file);
    const auto place = unread.find(function.name);
    if (place == unread.end()) {
      Fail(ErrorCode::kInvalidModel, "function {} is not declared, or is defined twice",
           Quoted(function.name));
    }
    file.functions[place->second] = std::move(function);
    unread.erase(place);
  }
}

}  // namespace

File Parse(Bytes bytes) {
  Reader in(bytes);
  Require(AsText(in.Take(kMagic.size())) == kMagic, "its header is damaged");
  in.Text();  // TVM's version.
  File file;
  ReadDevices(in, file);
  const std::vector<std::string> function_names = in.Texts();
  ReadConstants(in, file);
  file.kernels = in.Texts();
  SkipKernelAttributes(in);
  ReadFunctions(in, function_names, file);
  return file;
}

}  // namespace tensorrt::tvm::relay
