// The server's guards, with requests spelled out byte by byte.

#include <chrono>
#include <cstring>

#include "rpc/channel.h"
#include "rpc/loopback.h"
#include "rpc/socket.h"
#include "support/system.h"

#ifdef _WIN32
#include "os/windows/socket_calls.h"
#else
#include "os/posix/socket_calls.h"
#endif

namespace tensorrt::test {
namespace {

using ::testing::HasSubstr;
using Bytes = std::string;

template <typename T>
Bytes Raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

Bytes I32(int32_t value) { return Raw(value); }
Bytes U64(uint64_t value) { return Raw(value); }
Bytes Text(const Bytes& text) { return U64(text.size()) + text; }
Bytes Frame(int code, const Bytes& body) { return Text(I32(code) + body); }

Bytes Values(const std::vector<int>& codes, const Bytes& values) {
  Bytes bytes = I32(static_cast<int>(codes.size()));
  for (const int code : codes) bytes += I32(code);
  return bytes + values;
}

Bytes Floats(uint64_t handle, int64_t count, uint64_t offset = 0, DLDevice device = kCpu) {
  return U64(handle) + Raw(device) + I32(1) + Raw(kFloat) + U64(count) + U64(offset);
}

Bytes Greeting(const Bytes& text = "client:secret") {
  return I32(0xff271) + I32(static_cast<int>(text.size())) + text;
}

Bytes Init(const Bytes& version = "0.8.0") { return Frame(2, Text(version) + I32(0)); }
Bytes Allocate(int64_t count) { return Frame(17, Values({7, 4}, Floats(0, count))); }
Bytes Free(uint64_t handle) { return Frame(14, Values({6, 3}, Raw(kCpu) + U64(handle))); }
Bytes Lookup(const Bytes& name) { return Frame(9, Values({11}, Text(name))); }
Bytes Fetch(const Bytes& tensor, uint64_t bytes) { return Frame(6, tensor + U64(bytes)); }
Bytes Store(const Bytes& tensor, const Bytes& data) { return Frame(7, tensor + Text(data)); }

Bytes Call(uint64_t function, const std::vector<int>& codes = {}, const Bytes& values = {}) {
  return Frame(3, U64(function) + Values(codes, values));
}

/// A client that sends whatever it is given.
class RawClient {
 public:
  explicit RawClient(int port)
      : socket_(rpc::ConnectTo("127.0.0.1", port, 10)), stream_(socket_.Get(), socket_.Get(), 10) {}

  void Send(const Bytes& bytes) { stream_.Send(bytes.data(), bytes.size()); }
  /// 1 is SHUT_WR, and on Windows SD_SEND.
  void EndRequests() { shutdown(socket_.Get(), 1); }

  Bytes Receive(size_t count) {
    Bytes bytes(count, '\0');
    stream_.Receive(bytes.data(), count);
    return bytes;
  }

  void Greet(const Bytes& text = "client:secret") {
    Send(Greeting(text));
    EXPECT_EQ(Receive(21), Greeting("server:secret"));
  }

  void Open(const Bytes& text = "client:secret") {
    Greet(text);
    EXPECT_EQ(Ask(Init()), I32(4) + Values({4}, ""));
  }

  /// The reply's code and body.
  Bytes Ask(const Bytes& request) {
    Send(request);
    return Receive(NumberAtEnd(Receive(8)));
  }

  uint64_t AskForHandle(const Bytes& request) {
    const Bytes reply = Ask(request);
    EXPECT_EQ(reply.substr(0, 4), I32(4)) << reply;
    return NumberAtEnd(reply);
  }

  void ExpectRefusal(const Bytes& request, const std::string& reason) {
    const Bytes reply = Ask(request);
    EXPECT_EQ(reply.substr(0, 12), I32(5) + Values({11}, "")) << reason;
    EXPECT_THAT(reply, HasSubstr(reason));
  }

  /// Skips what the server still says.
  void ExpectHangUp() {
    try {
      while (stream_.AwaitMessage(10)) Receive(1);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("reset by peer"));
    }
  }

 private:
  static uint64_t NumberAtEnd(const Bytes& bytes) {
    uint64_t number = 0;
    std::memcpy(&number, bytes.data() + bytes.size() - 8, 8);
    return number;
  }

  rpc::Descriptor socket_;
  rpc::Stream stream_;
};

class RpcGuards : public Loopback {
 protected:
  ~RpcGuards() override {
    ExpectNextClientIsServed();
    Stop();
    EXPECT_EQ(LiveBytes(), live_bytes_before_);
    EXPECT_EQ(WorkEntries(), 0);
    server.reset();
    EXPECT_EQ(OpenDescriptors(), descriptors_before_);
  }

  static uint64_t LiveBytes() { return DeviceAPI::Get(kCpu)->GetMemoryStats(kCpu).live_bytes; }

 private:
  uint64_t live_bytes_before_ = LiveBytes();
  int64_t descriptors_before_ = OpenDescriptors();
};

TEST_F(RpcGuards, RefusesForgedStaleAndMistypedHandles) {
  Start();
  uint64_t earlier_session = 0;
  {
    RawClient client(server->Port());
    client.Open();
    for (int i = 0; i < 10; ++i) earlier_session = client.AskForHandle(Allocate(4));
  }
  RawClient client(server->Port());
  client.Open();
  const uint64_t freed = client.AskForHandle(Allocate(4));
  client.Ask(Free(freed));
  const uint64_t array = client.AskForHandle(Allocate(4));
  const uint64_t lookup = client.AskForHandle(Lookup("tvm.rpc.server.ModuleGetFunction"));
  const auto address = reinterpret_cast<uintptr_t>(&client);
  for (const uint64_t handle : {uint64_t{0}, freed, earlier_session, uint64_t{address}, ~freed}) {
    for (const Bytes& request :
         {Free(handle), Call(handle), Fetch(Floats(handle, 1), 4), Store(Floats(handle, 1), "1234"),
          Frame(10, Values({3, 0}, U64(handle) + U64(13))),
          Frame(16, Values({7, 7, 3}, Floats(array, 1) + Floats(handle, 1) + U64(0))),
          Call(lookup, {9, 11}, U64(handle) + Text("run")), Call(lookup, {7}, Floats(handle, 1))}) {
      client.ExpectRefusal(request, "is unknown, or has been freed");
    }
  }
  client.ExpectRefusal(Call(array), "expected a function");
  client.ExpectRefusal(Call(lookup, {9}, U64(array)), "expected a module");
  client.ExpectRefusal(Fetch(Floats(lookup, 1), 4), "expected an NDArray");
  client.ExpectRefusal(Fetch(Floats(array, 1, 0, {kDLOpenCL, 0}), 4), "is memory on cpu");
  client.ExpectRefusal(Frame(15, Values({6, 3}, Raw(kCpu) + U64(address))), "stream handle");
  client.ExpectRefusal(Frame(14, Values({}, "")), "expected at least");
}

TEST_F(RpcGuards, RefusesRangesAndSizesOutOfBounds) {
  Start();
  RawClient client(server->Port());
  client.Open();
  const uint64_t array = client.AskForHandle(Allocate(4));
  client.Ask(Store(Floats(array, 4), "0123456789abcdef"));
  for (const uint64_t offset : {uint64_t{13}, uint64_t{17}, uint64_t{1} << 63, -uint64_t{2}}) {
    client.ExpectRefusal(Fetch(Floats(array, 1, offset), 4), "exceed");
    client.ExpectRefusal(Store(Floats(array, 1, offset), "wxyz"), "exceed");
    client.ExpectRefusal(
        Frame(16, Values({7, 7, 3}, Floats(array, 1) + Floats(array, 1, offset) + U64(0))),
        "exceed");
  }
  client.ExpectRefusal(Fetch(Floats(array, 1000), 4000), "exceed");
  client.ExpectRefusal(Fetch(Floats(array, 4, 8), -uint64_t{4}), "exceed");
  client.ExpectRefusal(Allocate(-1), "negative");
  client.ExpectRefusal(Allocate(INT64_MAX), "overflow");
  client.ExpectRefusal(Allocate(int64_t{1} << 50), "the server allows");
  EXPECT_EQ(client.Ask(Fetch(Floats(array, 4, 3), 13)), I32(8) + "3456789abcdef");
}

TEST_F(RpcGuards, DropsAClientThatTalksNonsense) {
  Start();
  const std::pair<Bytes, const char*> cases[] = {
      {U64(~uint64_t{0}), "a packet claims"},
      {U64(2) + "ab", "shorter than its content"},
      {Frame(99, ""), "no request"},
      {Frame(4, Values({}, "")), "no request"},
      {Init(), "no request"},
      {Frame(9, I32(-1)), "claims -1 values"},
      {Frame(9, I32(1 << 30)), "values, and the limit"},
      {Frame(9, Values({77}, U64(0))), "unknown type code 77"},
      {Frame(9, Values({11}, U64(uint64_t{1} << 60))), "shorter than its content"},
      {Frame(9, Values({11}, Text("f") + "more")), "4 bytes left"},
      {Frame(6, U64(1) + Raw(kCpu) + I32(1 << 20)), "axes"},
      {Frame(7, Floats(1, 4) + U64(16) + "short"), "5 bytes left"}};
  for (const auto& [request, reason] : cases) {
    RawClient client(server->Port());
    client.Open();
    client.AskForHandle(Allocate(4));
    client.Send(request);
    client.ExpectHangUp();
    const std::string log = Log();
    EXPECT_THAT(log.substr(log.rfind("is connected")), HasSubstr(reason));
  }
  for (const auto& [request, reason] :
       {std::pair(Allocate(1), "must be InitServer"), std::pair(Init("0.7.0"), "'0.7.0'")}) {
    RawClient client(server->Port());
    client.Greet();
    client.ExpectRefusal(request, reason);
    client.ExpectHangUp();
  }
  for (const Bytes& greeting : {Bytes("GET / HTTP/1.1\r\n\r\n"), I32(0xff271) + I32(-1),
                                I32(0xff271) + I32(1 << 30), Greeting("")}) {
    RawClient client(server->Port());
    client.Send(greeting);
    client.ExpectHangUp();
  }
}

TEST_F(RpcGuards, RefusesOversizedPacketsFromTheirLengthAlone) {
  Start();
  const uint64_t huge = uint64_t{1} << 36;
  {
    RawClient client(server->Port());
    client.Open();
    client.ExpectRefusal(U64(huge) + I32(9), "exceeds the limit");
  }
  RawClient client(server->Port());
  client.Open();
  const uint64_t upload = client.AskForHandle(Lookup("tvm.rpc.server.upload"));
  const Bytes start = I32(3) + U64(upload) + Values({11, 12}, Text("f") + U64(huge));
  client.ExpectRefusal(U64(start.size() + huge) + start, "the server allows");
}

// A session numbers its handles from 1, which the first client confirms.
Bytes WholeConversation(int port) {
  RawClient client(port);
  client.Open();
  const uint64_t upload = client.AskForHandle(Lookup("tvm.rpc.server.upload"));
  Bytes conversation = Greeting() + Init();
  for (const Bytes& request :
       {Allocate(2), Store(Floats(1, 2), "12345678"), Fetch(Floats(1, 2), 8),
        Call(upload, {11, 12}, Text("file") + Text("content")), Lookup("tvm.rpc.server.download"),
        Call(2, {11}, Text("file")), Free(1)}) {
    EXPECT_NE(client.Ask(request).substr(0, 4), I32(5));
    conversation += request;
  }
  return conversation + Frame(1, "");
}

TEST_F(RpcGuards, SurvivesEveryTruncationAndChangedBytes) {
  Start({.max_tensor_bytes = 1 << 20});
  const Bytes conversation = WholeConversation(server->Port());
  for (size_t position = 0; position < conversation.size(); ++position) {
    Bytes changed = conversation;
    changed[position] ^= position % 2 == 0 ? '\x81' : '\x02';
    for (const Bytes& sent : {conversation.substr(0, position), changed}) {
      if (sent == changed && position % 5 != 0 && !WantsFullTests()) continue;
      RawClient client(server->Port());
      client.Send(sent);
      client.EndRequests();
      client.ExpectHangUp();
    }
  }
}

TEST_F(RpcGuards, ConnectionsWithoutAKeyDelayNobody) {
  Start({.timeout_seconds = 1000});
  std::vector<std::unique_ptr<RawClient>> silent;
  for (int i = 0; i < 50; ++i) {
    silent.push_back(std::make_unique<RawClient>(server->Port()));
    silent.back()->Send(Greeting().substr(0, i % 12));
  }
  ExpectNextClientIsServed();
  silent.front()->ExpectHangUp();
}

TEST_F(RpcGuards, DropsSlowClients) {
  Start({.timeout_seconds = 0.3, .idle_seconds = 0.4});
  RawClient(server->Port()).ExpectHangUp();
  EXPECT_THAT(Log(), HasSubstr("showed no key in time"));

  RawClient idle(server->Port());
  idle.Open();
  idle.ExpectHangUp();
  EXPECT_THAT(Log(), HasSubstr("silent for 0.4 s"));

  RawClient trickling(server->Port());
  trickling.Open();
  trickling.Send(U64(1000) + I32(9) + Values({11}, U64(980)));
  const auto trickle = [&] {
    for (int i = 0; i < 980; ++i) {
      trickling.Send("f");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  };
  EXPECT_ERROR(trickle(), kIo, "connection is lost");

  RawClient deaf(server->Port());
  deaf.Open();
  deaf.Send(Fetch(Floats(deaf.AskForHandle(Allocate(1 << 23)), 1 << 23), 1 << 25));
  ExpectNextClientIsServed();
  const std::string log = Log();
  EXPECT_NE(log.find("stalled"), log.rfind("stalled")) << log;
}

TEST_F(RpcGuards, KeepsToTheTimeThatAClientSets) {
  Start();
  RawClient client(server->Port());
  client.Open("client:secret -timeout=0.5");
  client.ExpectHangUp();
  EXPECT_THAT(Log(), HasSubstr("time that the client set"));
}

TEST_F(RpcGuards, AbandonsAMeasurementWhoseClientHasLeft) {
  Start({.functions = OneFunction("nothing", [](PackedArgs) { return PackedValue(); })});
  const PackedFunc endless =
      Connect({.reply_seconds = 0.5})
          .GetFunction("runtime.RPCTimeEvaluator")(nullptr, "nothing", 1, 0, INT32_MAX, 1'000'000,
                                                   0, 100, 0, 1, 0, "");
  EXPECT_ERROR(endless(), kIo, "silent");
  ExpectNextClientIsServed();
  EXPECT_THAT(Log(), HasSubstr("the other side has left"));
}

}  // namespace
}  // namespace tensorrt::test
