#include "rpc/protocol.h"

#include <tensorrt/data_type.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <new>

#include "base/dtype.h"
#include "base/error.h"

namespace tensorrt::rpc {
namespace {

// In the order of ErrorCode, which starts at 1.
constexpr std::string_view kErrorPrefixes[] = {
    "InvalidArgument: ", "NotFound: ", "InvalidModel: ", "Unsupported: ", "OutOfMemory: ",
    "LimitExceeded: ",   "Device: ",   "Io: ",           "Cancelled: ",   "Internal: ",
};
static_assert(std::size(kErrorPrefixes) == static_cast<size_t>(ErrorCode::kInternal));

template <typename T>
uint64_t BitsOf(T value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
T FromBits(uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

void Expect(bool holds, std::string_view wanted, TypeCode code) {
  if (holds) return;
  Fail(ErrorCode::kInvalidArgument, "expected {} but got a value of type code {}", wanted,
       static_cast<int>(code));
}

}  // namespace

void CheckKey(const std::string& key) {
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7F; };
  if (key.empty() || key.size() > kMaxKeyBytes || !std::all_of(key.begin(), key.end(), is_plain)) {
    Fail(ErrorCode::kInvalidArgument,
         "a key needs 1 to {} printable ASCII characters, without spaces", kMaxKeyBytes);
  }
}

std::string GreetingOf(std::string_view role, const std::string& key) {
  const std::string text = fmt::format("{}:{}", role, key);
  const GreetingHeader header{Greeting::kMagic, static_cast<uint32_t>(text.size())};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + text;
}

WireValue::WireValue(TypeCode type, uint64_t payload) : code(type), bits(payload) {}

// TVM would cut a string short at its first NUL.
WireValue::WireValue(std::string_view string)
    : code(string.find('\0') == string.npos ? TypeCode::kString : TypeCode::kBytes), text(string) {}

WireValue::WireValue(WireTensor described)
    : code(TypeCode::kTensor), tensor(std::move(described)) {}
WireValue::WireValue(WireValue&&) noexcept = default;
WireValue::~WireValue() = default;

WireValue WireValue::Plain(const PackedValue& value) {
  if (value.Is<std::monostate>()) return WireValue();
  if (value.Is<int64_t>()) return Int(value.As<int64_t>());
  if (value.Is<std::string>()) return WireValue(value.As<std::string>());
  if (value.Is<double>()) return WireValue(TypeCode::kFloat, BitsOf(value.As<double>()));
  if (value.Is<DLDevice>()) return WireValue(TypeCode::kDevice, BitsOf(value.As<DLDevice>()));
  if (value.Is<DLDataType>()) {
    return WireValue(TypeCode::kDataType, BitsOf(ToWire(value.As<DLDataType>())));
  }
  Fail(ErrorCode::kUnsupported, "a pointer or a function of one side cannot pass to the other");
}

PackedValue WireValue::ToPlain() const {
  switch (code) {
    case TypeCode::kNull:
      return {};
    case TypeCode::kInt:
    case TypeCode::kUInt:
    case TypeCode::kBool:
      return AsInt();
    case TypeCode::kFloat:
      return FromBits<double>(bits);
    case TypeCode::kDevice:
      return AsDevice();
    case TypeCode::kDataType:
      return FromWire(FromBits<DLDataType>(bits));
    default:
      Expect(code == TypeCode::kString || code == TypeCode::kBytes, "a plain value", code);
      return text;
  }
}

int64_t WireValue::AsInt() const {
  Expect(code == TypeCode::kInt || code == TypeCode::kUInt || code == TypeCode::kBool, "an integer",
         code);
  return static_cast<int64_t>(bits);
}

uint64_t WireValue::AsHandle() const {
  Expect(code == TypeCode::kHandle || code == TypeCode::kNull || code == TypeCode::kModule ||
             code == TypeCode::kFunction,
         "a handle", code);
  return bits;
}

DLDevice WireValue::AsDevice() const {
  Expect(code == TypeCode::kDevice, "a device", code);
  return DeviceFromBits(bits);
}

const std::string& WireValue::AsString() const {
  Expect(code == TypeCode::kString || code == TypeCode::kBytes, "a string", code);
  return text;
}

const WireTensor& WireValue::AsTensor() const {
  Expect(code == TypeCode::kTensor, "a tensor", code);
  return tensor;
}

DLDevice DeviceFromBits(uint64_t bits) {
  // The enumeration cannot hold every number, and 0 is no device either.
  const auto type = static_cast<uint32_t>(bits);
  return {static_cast<DLDeviceType>(type <= kDLExtDev ? type : 0), static_cast<int>(bits >> 32)};
}

DLDataType ToWire(DLDataType dtype) {
  return SameDataType(dtype, kBoolDataType) ? DLDataType{kDLUInt, 1, 1} : dtype;
}

DLDataType FromWire(DLDataType dtype) {
  return SameDataType(dtype, kBoolDataType) ? kBoolDataType : dtype;
}

std::string EncodeError(const std::exception& error) {
  ErrorCode code = ErrorCode::kInternal;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) code = ErrorCode::kOutOfMemory;
  if (const auto* own = dynamic_cast<const Error*>(&error)) code = own->Code();
  return std::string(kErrorPrefixes[static_cast<int>(code) - 1]) + error.what();
}

Error DecodeError(std::string_view text) {
  ErrorCode code = ErrorCode::kDevice;
  for (const std::string_view& prefix : kErrorPrefixes) {
    if (!text.starts_with(prefix)) continue;
    code = static_cast<ErrorCode>(&prefix - kErrorPrefixes + 1);
    text.remove_prefix(prefix.size());
    break;
  }
  // The text is a stranger's, and is likely to reach a terminal.
  std::string message = "on the server: ";
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
    message += is_control && c != '\n' ? ' ' : c;
  }
  return {code, message};
}

}  // namespace tensorrt::rpc
