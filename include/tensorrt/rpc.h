#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/export.h>
#include <tensorrt/options.h>
#include <tensorrt/packed_func.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

// Both ends of Apache TVM's RPC protocol. It has no encryption. Needs a library built with USE_RPC.

namespace tensorrt::rpc {

class Connection;

/// Fields are only ever appended. A time of 0 means no limit.
struct ClientOptions {
  double timeout_seconds = 30;  ///< For connecting, and for each 64 KiB of a packet.
  double reply_seconds = 0;     ///< For the server to start its answer to a request.
};

/// A session with a server. Copies share it, and it ends when the last of them, and the last array,
/// function and module that came from it, is gone. Calls block; those of several threads take
/// turns. After an error of the connection itself, every further call throws.
class TENSORRT_API Client {
 public:
  static Client Connect(const std::string& host, int port, const std::string& key,
                        const ClientOptions& options = {});

  /// Speaks over pipes or a serial line, which have no key exchange. The two descriptors may be
  /// the same. They are duplicated, so the caller may close them. Throws on Windows.
  static Client Attach(int read_descriptor, int write_descriptor,
                       const ClientOptions& options = {});

  /// The name, in this process, of one of the server's devices: for `NDArray::Empty`, copies and
  /// `DeviceAPI::Get`.
  DLDevice Device(DLDevice on_server = {kDLCPU, 0}) const;

  /// The server's global functions. Tensors and modules among their arguments must be this
  /// session's. A string that holds a NUL travels as TVM's bytes type.
  bool HasFunction(std::string_view name) const;
  PackedFunc GetFunction(std::string_view name) const;

  /// Streams a file into the session's folder. Cancelling through `progress` ends the session.
  void Upload(const std::string& path, const std::string& name,
              const ProgressCallback& progress = {}) const;

  /// Loads an uploaded model or TVM library. The module's function "default" takes a device, and
  /// returns a module with the functions of `Executor::GetFunction`.
  Module LoadModule(const std::string& name) const;

 private:
  explicit Client(std::shared_ptr<Connection> connection);

  std::shared_ptr<Connection> connection_;
};

/// Fields are only ever appended. A time of 0 means no limit.
struct ServerOptions {
  std::string key{};  ///< Required: up to 256 printable ASCII characters, without spaces.
  int port = 0;       ///< 0 takes a free one.
  std::string host = "127.0.0.1";
  bool allow_native_code = false;  ///< Lets whoever has the key run any code in this process.

  std::string work_dir{};  ///< Holds each session's private folder; by default the temporary one.
  uint64_t max_upload_bytes = uint64_t{4} << 30;  ///< For all files of a session.
  uint64_t max_tensor_bytes = 0;  ///< For all that a client allocates; 0 is the host's memory.
  double timeout_seconds = 10;    ///< For the key exchange, and for each 64 KiB of a packet.
  double idle_seconds = 600;      ///< Between requests.

  /// Is told, in a line of text, of each client that arrives, is refused or leaves.
  std::function<void(const std::string& event)> log{};

  /// Makes the app's own global functions for one session, whose uploads lie in `folder`.
  std::function<Module(const std::string& folder)> functions{};

  /// If set, is called with each session instead of the server running it, and returns once `serve`
  /// has ended. It may run `serve` in a child process, and kill that when `socket` hangs up.
  std::function<void(int socket, const std::function<void()>& serve)> supervise{};
};

/// Serves one client at a time, so that none disturbs another's timings. The others wait.
class TENSORRT_API Server {
 public:
  /// Starts to listen.
  explicit Server(ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  int Port() const;

  /// Serves on the calling thread until `Stop`, and must return before the server is destroyed.
  void Serve();

  /// Ends the session, once a function that it is running returns, and then `Serve`, for good.
  /// Returns at once. Callable from any thread and from a signal handler.
  void Stop() noexcept;

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace tensorrt::rpc
