#include <tensorrt/rpc.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "device/dltensor.h"
#include "rpc/connection.h"
#include "rpc/remote_devices.h"
#include "rpc/socket.h"

namespace tensorrt::rpc {
namespace {

using Session = std::shared_ptr<Connection>;

// A `Module` shows nothing but functions, so under this name a remote one tells what it stands for.
constexpr std::string_view kRemoteObjectFunction = "__remote_object";

Descriptor CopyOf(int descriptor) {
  Descriptor copy = os::Duplicate(descriptor);
  if (!copy.IsValid()) FailOnSocket(fmt::format("use descriptor {}", descriptor));
  return copy;
}

WireValue ModuleArgument(const Session& session, const Module& module) {
  if (module.HasFunction(kRemoteObjectFunction)) {
    const PackedValue address = module.GetFunction(kRemoteObjectFunction)();
    const auto& object = *static_cast<const RemoteObject*>(address.As<void*>());
    if (object.connection == session) return WireValue(TypeCode::kModule, object.handle);
  }
  Fail(ErrorCode::kInvalidArgument, "the server can use only modules of this session");
}

WireValue Argument(const Session& session, const PackedValue& value) {
  if (value.Is<NDArray>() || value.Is<const DLTensor*>()) {
    return WireValue(session->devices->Describe(value.AsTensor()));
  }
  if (value.Is<DLDevice>()) return WireValue::Plain(session->devices->ServerName(value));
  if (value.Is<Module>()) return ModuleArgument(session, value.As<Module>());
  if (value.Is<void*>()) return WireValue::Handle(reinterpret_cast<uintptr_t>(value.As<void*>()));
  return WireValue::Plain(value);
}

PackedValue Result(const Session& session, const Sequence& reply);

PackedValue Call(const RemoteObject& function, std::span<const WireValue> args) {
  const Session& session = function.connection;
  return Result(session,
                session->Request(Packet(PacketCode::kCall).Number(function.handle).Sequence(args)));
}

PackedFunc RemoteFunction(std::shared_ptr<RemoteObject> function) {
  return PackedFunc([function = std::move(function)](PackedArgs args) {
    Sequence sequence;
    for (size_t i = 0; i < args.size(); ++i) {
      sequence.values.push_back(Argument(function->connection, args[i]));
    }
    return Call(*function, sequence.values);
  });
}

std::shared_ptr<RemoteObject> GlobalFunction(const Session& session, std::string_view name) {
  const uint64_t handle = session->FindFunction(name);
  if (handle == 0) Fail(ErrorCode::kInvalidArgument, "the server has no function {}", Quoted(name));
  return std::make_shared<RemoteObject>(session, TypeCode::kFunction, handle);
}

Module RemoteModule(std::shared_ptr<RemoteObject> module) {
  return Module([module = std::move(module)](std::string_view name) {
    if (name == kRemoteObjectFunction) {
      return PackedFunc([object = module.get()](PackedArgs) { return static_cast<void*>(object); });
    }
    const WireValue args[] = {WireValue(TypeCode::kModule, module->handle), WireValue(name),
                              WireValue::Int(/*value=*/0)};
    const PackedValue found =
        Call(*GlobalFunction(module->connection, kModuleLookupFunction), args);
    return found.Is<PackedFunc>() ? found.As<PackedFunc>() : PackedFunc();
  });
}

NDArray RemoteArray(std::shared_ptr<RemoteObject> array, const WireTensor& tensor) {
  array->data = tensor.data;
  const DLTensor local{array.get(),
                       array->connection->devices->LocalName(tensor.device),
                       static_cast<int>(tensor.shape.size()),
                       tensor.dtype,
                       const_cast<int64_t*>(tensor.shape.data()),
                       nullptr,
                       tensor.byte_offset};
  return NDArray::Wrap(local, std::move(array));
}

// A reply to a call starts with the result's type code, and ends with the result or its handle.
PackedValue Result(const Session& session, const Sequence& reply) {
  const auto type = static_cast<TypeCode>(reply[0].AsInt());
  if (type == TypeCode::kNull) return {};
  if (type == TypeCode::kHandle) return reinterpret_cast<void*>(reply[1].AsHandle());
  const bool is_array = type == TypeCode::kNDArray || type == TypeCode::kTensor;
  if (!is_array && type != TypeCode::kFunction && type != TypeCode::kModule) {
    return reply[1].ToPlain();
  }
  auto object = std::make_shared<RemoteObject>(session, is_array ? TypeCode::kNDArray : type,
                                               reply[is_array ? 2 : 1].AsHandle());
  if (is_array) return RemoteArray(std::move(object), reply[1].AsTensor());
  if (type == TypeCode::kModule) return RemoteModule(std::move(object));
  return RemoteFunction(std::move(object));
}

}  // namespace

Client::Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {
  connection_->devices = std::make_shared<RemoteDevices>(connection_);
  connection_->Initialize();
}

Client Client::Connect(const std::string& host, int port, const std::string& key,
                       const ClientOptions& options) {
  CheckKey(key);
  Descriptor socket = ConnectTo(host, port, options.timeout_seconds);
  try {
    auto connection = std::make_shared<Connection>(std::move(socket), Descriptor(), options);
    connection->ShowKey(key);
    return Client(std::move(connection));
  } catch (const std::exception&) {
    RethrowWithContext(fmt::format("cannot connect to port {} of {}", port, Quoted(host)));
  }
}

Client Client::Attach(int read_descriptor, int write_descriptor, const ClientOptions& options) {
  return Client(
      std::make_shared<Connection>(CopyOf(read_descriptor), CopyOf(write_descriptor), options));
}

DLDevice Client::Device(DLDevice on_server) const {
  return connection_->devices->LocalName(on_server);
}

bool Client::HasFunction(std::string_view name) const {
  const uint64_t handle = connection_->FindFunction(name);
  if (handle == 0) return false;
  const RemoteObject released_at_once(connection_, TypeCode::kFunction, handle);
  return true;
}

PackedFunc Client::GetFunction(std::string_view name) const {
  return RemoteFunction(GlobalFunction(connection_, name));
}

void Client::Upload(const std::string& path, const std::string& name,
                    const ProgressCallback& progress) const {
  const InputFile file(path);
  const std::shared_ptr<RemoteObject> upload = GlobalFunction(connection_, kUploadFunction);
  const WireValue args[] = {WireValue(name), WireValue(TypeCode::kBytes, file.Size())};
  const auto send_file = [&](Channel& channel) {
    std::vector<std::byte> chunk(std::min(file.Size(), kChunkBytes));
    for (uint64_t done = 0; done < file.Size();) {
      const size_t count = std::min(file.Size() - done, kChunkBytes);
      file.Read(done, chunk.data(), count);
      channel.SendBulk(chunk.data(), count);
      done += count;
      if (progress && !progress("uploading", done, file.Size())) {
        Fail(ErrorCode::kCancelled, "the upload was cancelled");
      }
    }
  };
  connection_->Request(Packet(PacketCode::kCall).Number(upload->handle).Sequence(args), file.Size(),
                       send_file);
}

Module Client::LoadModule(const std::string& name) const {
  return GetFunction(kLoadModuleFunction)(name);
}

}  // namespace tensorrt::rpc
