#include "onnx/tensor_reader.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/scalar.h"
#include "device/host_array.h"
#include "onnx/element_type.h"
#include "onnx/wire.h"

namespace tensorrt::onnx {

static_assert(std::endian::native == std::endian::little, "tensors are copied byte for byte");

struct TensorReader::Header {
  Extents shape;
  ElementType type;
  std::optional<std::string_view> raw;
  bool external = false;
  std::string_view location, offset, length;

  /// The array that the file's bytes fill: narrow integers come packed.
  Extents StoredShape() const {
    if (type.narrow_bits == 0) return shape;
    return {CeilDiv(ElementCount(shape), 8 / type.narrow_bits)};
  }
  int64_t StoredBytes() const {
    return CheckedMul(ElementCount(StoredShape()), SizeOf(type.dtype));
  }

  void CheckHolds(uint64_t bytes) const {
    if (bytes == static_cast<uint64_t>(StoredBytes())) return;
    Fail(ErrorCode::kInvalidModel, "{}{} takes {} bytes, but the file holds {}", NameOf(type.dtype),
         ToString(shape), StoredBytes(), bytes);
  }
};

namespace {

// Copying in pieces keeps the file's share of resident memory small.
constexpr size_t kPieceBytes = size_t{1} << 22;

void CopyAndEvict(std::string_view from, const MappedFile* file, std::byte* to) {
  for (size_t done = 0; done < from.size(); done += kPieceBytes) {
    const auto piece = std::as_bytes(std::span(from.substr(done, kPieceBytes)));
    std::memcpy(to + done, piece.data(), piece.size());
    if (file != nullptr) file->Evict(piece);
  }
}

uint64_t ParseNumber(std::string_view text, uint64_t fallback) {
  if (text.empty()) return fallback;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail(ErrorCode::kInvalidModel, "{} is not an offset or length of external data", Quoted(text));
  }
  return number;
}

// The bytes of the elements in the repeated field that holds `dtype`.
void ForEachTypedPiece(std::string_view tensor, DType dtype,
                       FunctionRef<void(std::string_view, bool in_file)> visit) {
  const auto size = static_cast<size_t>(SizeOf(dtype));
  uint32_t field = 5;
  if (dtype == DType::kFloat32) field = 4;
  if (dtype == DType::kInt64) field = 7;
  if (dtype == DType::kFloat64) field = 10;
  if (dtype == DType::kUInt32 || dtype == DType::kUInt64) field = 11;
  for (Message message(tensor); message.Next();) {
    if (message.Field() != field) continue;
    if (field == 4 || field == 10) {
      visit(message.FixedWidth(size), true);
    } else {
      message.Integers([&](int64_t value) {
        visit({reinterpret_cast<const char*>(&value), size}, false);
      });
    }
  }
}

NDArray Unpack(const NDArray& packed, const Extents& shape, ElementType type) {
  NDArray wide = HostArray(shape, type.dtype);
  const auto from = Elements<const uint8_t>(packed);
  const auto to = Elements<uint8_t>(wide);
  const int bits = type.narrow_bits;
  const int sign = IsSigned(type.dtype) ? 1 << (bits - 1) : 0;
  for (size_t i = 0; i < to.size(); ++i) {
    const int value = (from[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
    to[i] = static_cast<uint8_t>((value ^ sign) - sign);
  }
  return wide;
}

void AddExtent(Extents& shape, int64_t extent, const Limits& limits) {
  if (extent < 0) Fail(ErrorCode::kInvalidModel, "a tensor has the extent {}", extent);
  if (std::ssize(shape) >= limits.max_rank) {
    Fail(ErrorCode::kLimitExceeded, "a tensor has over {} axes (Limits::max_rank)",
         limits.max_rank);
  }
  shape.push_back(extent);
}

}  // namespace

TensorReader::Header TensorReader::ReadHeader(std::string_view bytes) const {
  Header header;
  int64_t code = 0;
  for (Message message(bytes); message.Next();) {
    const uint32_t field = message.Field();
    if (field == 1) message.Integers([&](int64_t n) { AddExtent(header.shape, n, limits_); });
    if (field == 2) code = message.Integer();
    if (field == 3) Fail(ErrorCode::kUnsupported, "tensors in segments are not supported");
    if (field == 9) header.raw = message.Bytes();
    if (field == 14) header.external = message.Integer() == 1;
    if (field != 13) continue;
    std::string_view key, value;
    for (Message entry(message.Bytes()); entry.Next();) {
      if (entry.Field() == 1) key = entry.Bytes();
      if (entry.Field() == 2) value = entry.Bytes();
    }
    if (key == "location") header.location = value;
    if (key == "offset") header.offset = value;
    if (key == "length") header.length = value;
  }
  header.type = ToElementType(code);
  return header;
}

void TensorReader::CountGrowth(uint64_t bytes) {
  // Tied weights may share one range of an external file, so each byte may be read twice.
  unbacked_bytes_ += bytes;
  const uint64_t backed = 2 * external_.TotalBytes();
  if (unbacked_bytes_ > backed && unbacked_bytes_ - backed > limits_.max_folded_bytes) {
    Fail(ErrorCode::kLimitExceeded,
         "the weights are over {} bytes larger than their files (Limits::max_folded_bytes)",
         limits_.max_folded_bytes);
  }
}

NDArray TensorReader::ReadExternal(const Header& header) {
  const NDArray supplied = external_.Supplied(header.location);
  const MappedFile* file = supplied.Defined() ? nullptr : &external_.Open(header.location);
  const std::span<const std::byte> all =
      file != nullptr ? file->Bytes() : Elements<const std::byte>(supplied);
  const uint64_t offset = ParseNumber(header.offset, 0);
  const uint64_t length = ParseNumber(header.length, header.StoredBytes());
  header.CheckHolds(length);
  if (offset > all.size() || length > all.size() - offset) {
    Fail(ErrorCode::kInvalidModel,
         "{} bytes at offset {} lie outside the external data file {}, which has {} bytes", length,
         offset, Quoted(header.location), all.size());
  }
  CountGrowth(length);
  if (file == nullptr &&
      reinterpret_cast<uintptr_t>(all.data() + offset) % SizeOf(header.type.dtype) == 0) {
    return supplied.CreateView(header.StoredShape(), ToDLDataType(header.type.dtype), offset);
  }
  NDArray array = HostArray(header.StoredShape(), header.type.dtype);
  CopyAndEvict({reinterpret_cast<const char*>(all.data()) + offset, static_cast<size_t>(length)},
               file, Elements<std::byte>(array).data());
  return array;
}

DecodedTensor TensorReader::ReadDense(std::string_view bytes) {
  const Header header = ReadHeader(bytes);
  const DType dtype = header.type.dtype;
  const auto for_each_piece = [&](FunctionRef<void(std::string_view, bool)> visit) {
    header.raw ? visit(*header.raw, true) : ForEachTypedPiece(bytes, dtype, visit);
  };
  NDArray array;
  if (header.external) {
    array = ReadExternal(header);
  } else {
    uint64_t held = 0;
    for_each_piece([&](std::string_view piece, bool) { held += piece.size(); });
    header.CheckHolds(held);
    array = HostArray(header.StoredShape(), dtype);
    std::byte* to = Elements<std::byte>(array).data();
    for_each_piece([&](std::string_view piece, bool in_file) {
      CopyAndEvict(piece, in_file ? file_ : nullptr, to);
      to += piece.size();
    });
  }
  if (dtype == DType::kBool) {
    for (uint8_t& value : Elements<uint8_t>(array)) value = value != 0;
  }
  if (header.type.narrow_bits != 0) array = Unpack(array, header.shape, header.type);
  return {array, header.type.narrow_bits};
}

std::vector<std::string_view> TensorReader::ReadTexts(const TensorProto& tensor) {
  std::vector<std::string_view> texts;
  int axes = 0;
  for (Message message(tensor.bytes); !tensor.sparse && message.Next();) {
    if (message.Field() == 1) message.Integers([&](int64_t) { ++axes; });
    if (message.Field() == 2 && message.Integer() != kStringCode) return {};
    if (message.Field() == 6) texts.push_back(message.Bytes());
  }
  if (axes != 1) texts.clear();
  return texts;
}

TensorType TensorReader::TypeOf(const TensorProto& tensor) {
  if (tensor.sparse) {
    const NDArray data = Read(tensor).data;
    return {ToDType(data.DType()), ToDims(data.Shape())};
  }
  const Header header = ReadHeader(tensor.bytes);
  if (header.type.narrow_bits != 0) {
    Fail(ErrorCode::kUnsupported, "no array holds {}-bit integers", header.type.narrow_bits);
  }
  return {header.type.dtype, ToDims(header.shape)};
}

DecodedTensor TensorReader::ReadSparse(std::string_view bytes) {
  std::string_view values_bytes, indices_bytes;
  Extents shape;
  for (Message message(bytes); message.Next();) {
    if (message.Field() == 1) values_bytes = message.Bytes();
    if (message.Field() == 2) indices_bytes = message.Bytes();
    if (message.Field() == 3) message.Integers([&](int64_t n) { AddExtent(shape, n, limits_); });
  }
  const DecodedTensor values = ReadDense(values_bytes);
  const std::vector<int64_t> indices = ToIntegers(ReadDense(indices_bytes).data);
  const DType dtype = ToDType(values.data.DType());
  const int64_t size = SizeOf(dtype);
  const int64_t count = ElementCount(values.data.Shape());

  // Each value has either one row-major position, or a coordinate for every axis.
  const Extents space = std::ssize(indices) == count ? Extents{ElementCount(shape)} : shape;
  if (std::ssize(indices) != count * std::ssize(space)) {
    Fail(ErrorCode::kInvalidModel, "a sparse tensor has {} values but {} indices", count,
         indices.size());
  }
  CountGrowth(CheckedMul(ElementCount(shape), size));
  NDArray dense = HostArray(shape, dtype);
  const auto to = Elements<std::byte>(dense);
  const auto from = Elements<const std::byte>(values.data);
  std::fill(to.begin(), to.end(), std::byte{0});
  auto index = indices.begin();
  for (int64_t i = 0; i < count; ++i) {
    int64_t position = 0;
    for (const int64_t extent : space) {
      if (*index < 0 || *index >= extent) {
        Fail(ErrorCode::kInvalidModel, "a sparse tensor's index {} is out of range", *index);
      }
      position = position * extent + *index++;
    }
    std::memcpy(&to[position * size], &from[i * size], size);
  }
  return {dense, values.narrow_bits};
}

DecodedTensor TensorReader::Read(const TensorProto& tensor) {
  DecodedTensor& decoded = decoded_[tensor.bytes.data()];
  if (!decoded.data.Defined()) {
    decoded = tensor.sparse ? ReadSparse(tensor.bytes) : ReadDense(tensor.bytes);
  }
  return decoded;
}

NDArray ReadTensor(std::span<const std::byte> bytes) {
  const Limits limits;
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const DecodedTensor tensor = TensorReader({bytes}, limits).Read({text});
  if (tensor.narrow_bits != 0) {
    Fail(ErrorCode::kUnsupported, "arrays of {}-bit integers are not supported",
         tensor.narrow_bits);
  }
  return tensor.data;
}

}  // namespace tensorrt::onnx
