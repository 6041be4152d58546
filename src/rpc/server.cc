#include <tensorrt/rpc.h>

#include <cerrno>

#include "base/error.h"
#include "rpc/lobby.h"
#include "rpc/session.h"

namespace tensorrt::rpc {

struct Server::Impl {
  explicit Impl(ServerOptions new_options) : options(std::move(new_options)), lobby(options) {
    // Better to find out now than with the first client.
    const UploadFolder trial(options.work_dir, 0);
    if (!os::MakePair(stopped, stopper)) FailOnSocket("create a pipe");
  }

  void Log(const Guest& guest, std::string_view event, std::string_view reason = {}) const {
    if (options.log) options.log(fmt::format("{} {}{}", guest.name, event, reason));
  }

  void Converse(const Guest& guest, UploadFolder& uploads) const try {
    const int socket = guest.socket.Get();
    Channel channel(socket, socket, options.timeout_seconds, stopped.Get(), guest.deadline);
    ServeSession(channel, uploads, options);
    Log(guest, "has left");
  } catch (const std::exception& error) {
    Log(guest, "is dropped: ", error.what());
  }

  void Host(const Guest& guest) const try {
    Log(guest, "is connected");
    UploadFolder uploads(options.work_dir, options.max_upload_bytes);
    if (!options.supervise) return Converse(guest, uploads);
    options.supervise(guest.socket.Get(), [&] { Converse(guest, uploads); });
  } catch (const std::exception& error) {
    Log(guest, "is dropped: ", error.what());
  }

  ServerOptions options;
  Lobby lobby;

  // The ends of a pipe that nobody empties, so that every later wait sees the request to stop.
  Descriptor stopped;
  Descriptor stopper;
};

Server::Server(ServerOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Server::~Server() = default;

int Server::Port() const { return impl_->lobby.Port(); }

void Server::Serve() {
  while (const std::optional<Guest> guest = impl_->lobby.NextGuest(impl_->stopped.Get())) {
    impl_->Host(*guest);
  }
}

void Server::Stop() noexcept {
  const int interrupted_errno = errno;
  // It fails only if the pipe is full of earlier requests.
  os::Send(impl_->stopper.Get(), "", 1);
  errno = interrupted_errno;
}

}  // namespace tensorrt::rpc
