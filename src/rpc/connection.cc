#include "rpc/connection.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/error.h"

namespace tensorrt::rpc {
namespace {

constexpr auto kNoBulk = [](Channel&) {};

Packet CopyPacket(PacketCode code, const WireTensor& tensor, uint64_t bytes) {
  Packet packet(code);
  packet.Tensor(tensor).Number(bytes);
  return packet;
}

}  // namespace

Connection::Connection(Descriptor input, Descriptor output, const ClientOptions& options)
    : input_(std::move(input)),
      output_(std::move(output)),
      options_(options),
      channel_(input_.Get(), (output_.IsValid() ? output_ : input_).Get(),
               options.timeout_seconds) {}

Connection::~Connection() {
  try {
    if (is_initialized_ && failure_.empty()) channel_.SendPacket(Packet(PacketCode::kShutdown));
  } catch (const std::exception&) {
    // Closing the descriptors says the same.
  }
}

void Connection::ShowKey(const std::string& key) {
  const std::string greeting = GreetingOf("client", key);
  channel_.Send(greeting.data(), greeting.size());
  bool has_answer = false;
  try {
    has_answer = channel_.AwaitMessage(options_.timeout_seconds);
  } catch (const Error&) {
    RethrowWithContext("the server does not answer, and may be busy with another client");
  }
  if (!has_answer) Fail(ErrorCode::kIo, "the connection was closed at once; is a server running?");
  GreetingHeader header{};
  channel_.Receive(&header.word, sizeof header.word);
  if (header.word == Greeting::kWrongKey) {
    Fail(ErrorCode::kInvalidArgument, "the server has another key");
  }
  if (header.word == Greeting::kMagic) channel_.Receive(&header.text_bytes, sizeof(uint32_t));
  if (header.word != Greeting::kMagic || header.text_bytes > kMaxGreetingBytes) {
    Fail(ErrorCode::kIo, "the answer is not that of a free RPC server");
  }
  char server_name[kMaxGreetingBytes];
  channel_.Receive(server_name, header.text_bytes);
}

void Connection::Initialize() {
  Request(Packet(PacketCode::kInitServer).String(kProtocolVersion).Sequence({}));
  // A microcontroller's server has one small buffer for packets.
  if (const uint64_t function = FindFunction("tvm.rpc.server.GetCRTMaxPacketSize")) {
    const int64_t bytes =
        Request(Packet(PacketCode::kCall).Number(function).Sequence({}))[1].AsInt();
    if (bytes > 0) max_packet_bytes_ = bytes;
  }
  is_initialized_ = true;
}

void Connection::Exchange(Packet& request, uint64_t bulk_bytes,
                          FunctionRef<void(Channel&)> send_bulk, PacketCode expected,
                          FunctionRef<void()> read_reply) {
  if (request.Size() + bulk_bytes > max_packet_bytes_) {
    Fail(ErrorCode::kLimitExceeded, "a request of {} bytes exceeds the server's limit of {}",
         request.Size() + bulk_bytes, max_packet_bytes_);
  }
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) Fail(ErrorCode::kIo, "the RPC session has ended: {}", failure_);
  std::string exception;
  try {
    channel_.SendPacket(request, bulk_bytes);
    send_bulk(channel_);
    const auto code =
        channel_.NextPacket(is_initialized_ ? options_.reply_seconds : options_.timeout_seconds);
    if (code == expected) return read_reply();
    if (!code) channel_.Abort("the server closed the connection");
    if (code != PacketCode::kException) {
      channel_.Abort(fmt::format("the server replied with code {}", static_cast<int>(*code)));
    }
    exception = channel_.ReadSequence()[0].AsString();
  } catch (const std::exception& error) {
    // The two sides no longer agree where a packet begins. Hanging up lets the server go on.
    failure_ = error.what();
    input_ = Descriptor();
    output_ = Descriptor();
    RethrowWithContext("the RPC session has ended");
  }
  throw DecodeError(exception);
}

Sequence Connection::Request(Packet& request, uint64_t bulk_bytes,
                             FunctionRef<void(Channel&)> send_bulk) {
  Sequence reply;
  Exchange(request, bulk_bytes, send_bulk, PacketCode::kReturn,
           [&] { reply = channel_.ReadSequence(); });
  return reply;
}

Sequence Connection::Request(Packet& request) { return Request(request, 0, kNoBulk); }

Sequence Connection::Request(PacketCode code, std::initializer_list<WireValue> args) {
  Packet request(code, args);
  return Request(request);
}

void Connection::Release(PacketCode code, WireValue first, WireValue second) noexcept try {
  Request(code, {std::move(first), std::move(second)});
} catch (const std::exception&) {
}

uint64_t Connection::FindFunction(std::string_view name) {
  return Request(PacketCode::kGetGlobalFunction, {WireValue(name)})[0].AsHandle();
}

uint64_t Connection::BytesPerCopy(const WireTensor& tensor) const {
  const uint64_t header = CopyPacket(PacketCode::kCopyToRemote, tensor, 0).Size();
  const uint64_t element = SizeOf(tensor.dtype);
  if (max_packet_bytes_ < header + element) {
    Fail(ErrorCode::kLimitExceeded, "the server's packets of {} bytes have no room for the copy",
         max_packet_bytes_);
  }
  return (max_packet_bytes_ - header) / element * element;
}

void Connection::CopyToServer(const std::byte* source, WireTensor target, uint64_t bytes) {
  const uint64_t most = BytesPerCopy(target);
  while (const uint64_t count = std::min(bytes, most)) {
    Packet request = CopyPacket(PacketCode::kCopyToRemote, target, count);
    Request(request, count, [=](Channel& channel) { channel.SendBulk(source, count); });
    source += count;
    target.byte_offset += count;
    bytes -= count;
  }
}

void Connection::CopyFromServer(WireTensor source, std::byte* target, uint64_t bytes) {
  const uint64_t most = BytesPerCopy(source);
  while (const uint64_t count = std::min(bytes, most)) {
    Packet request = CopyPacket(PacketCode::kCopyFromRemote, source, count);
    Exchange(request, 0, kNoBulk, PacketCode::kCopyAck, [&] {
      channel_.ExpectUnread(count);
      channel_.Read(target, count);
    });
    target += count;
    source.byte_offset += count;
    bytes -= count;
  }
}

RemoteObject::~RemoteObject() {
  if (type == TypeCode::kHandle) return;
  connection->Release(PacketCode::kFreeHandle, WireValue::Handle(handle),
                      WireValue::Int(static_cast<int>(type)));
}

}  // namespace tensorrt::rpc
