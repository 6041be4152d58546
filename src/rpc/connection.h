#pragma once

#include <tensorrt/rpc.h>

#include <memory>
#include <mutex>

#include "base/function_ref.h"
#include "rpc/channel.h"

namespace tensorrt::rpc {

class RemoteDevices;

/// The client's end of a session: requests and their replies, one at a time. Thread-safe.
class Connection {
 public:
  /// Without a valid `output`, it also writes to `input`.
  Connection(Descriptor input, Descriptor output, const ClientOptions& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // The steps that open a session, before it is shared.
  void ShowKey(const std::string& key);
  void Initialize();

  /// `send_bulk` adds the `bulk_bytes` that end the request. An exception in reply is thrown.
  Sequence Request(Packet& request, uint64_t bulk_bytes, FunctionRef<void(Channel&)> send_bulk);
  Sequence Request(Packet& request);
  Sequence Request(PacketCode code, std::initializer_list<WireValue> args);

  /// For destructors. If it fails, the server frees the object at the session's end.
  void Release(PacketCode code, WireValue first, WireValue second) noexcept;

  /// 0 if the server has no such global function.
  uint64_t FindFunction(std::string_view name);

  void CopyToServer(const std::byte* source, WireTensor target, uint64_t bytes);
  void CopyFromServer(WireTensor source, std::byte* target, uint64_t bytes);

  std::shared_ptr<RemoteDevices> devices;

 private:
  /// `read_reply` takes the body of a reply with the code `expected`.
  void Exchange(Packet& request, uint64_t bulk_bytes, FunctionRef<void(Channel&)> send_bulk,
                PacketCode expected, FunctionRef<void()> read_reply);
  uint64_t BytesPerCopy(const WireTensor& tensor) const;

  Descriptor input_;
  Descriptor output_;
  ClientOptions options_;
  uint64_t max_packet_bytes_ = UINT64_MAX;

  std::mutex mutex_;
  Channel channel_;
  bool is_initialized_ = false;
  std::string failure_;  ///< Why the connection is of no more use; otherwise empty.
};

/// Something that the server holds for the client, until this is destroyed.
struct RemoteObject {
  RemoteObject(std::shared_ptr<Connection> owner, TypeCode new_type, uint64_t new_handle)
      : connection(std::move(owner)), type(new_type), handle(new_handle) {}
  RemoteObject(const RemoteObject&) = delete;
  RemoteObject& operator=(const RemoteObject&) = delete;
  ~RemoteObject();

  std::shared_ptr<Connection> connection;
  TypeCode type;  ///< `kHandle` for memory, which the device frees instead.
  uint64_t handle;
  uint64_t data = 0;  ///< The handle of an array's memory.
};

}  // namespace tensorrt::rpc
