// What an app does with our client, against our server.

#include <unistd.h>

#include <cstring>

#include "rpc/channel.h"
#include "rpc/loopback.h"
#include "rpc/socket.h"

namespace tensorrt::test {
namespace {

using ::testing::HasSubstr;
using Rpc = Loopback;

constexpr DLDevice kOpenCL{kDLOpenCL, 0};

TEST_F(Rpc, CopiesToFromAndAmongRemoteTensors) {
  const DLDevice remote = Connect().Device();
  EXPECT_ERROR(NDArray::Empty({1}, kFloat, remote), kDevice, "session has ended");

  const rpc::Client client = Connect();
  for (const NDArray& sent : {Ramp({3, 5}), Ramp({}), Ramp({0, 2}), Ramp({300'000}),
                              Integers({3}, {1, 0, 1}, DType::kBool)}) {
    EXPECT_TRUE(Matches(sent.CopyTo(client.Device()).CopyTo(client.Device()).CopyTo(kCpu), sent));
  }
  const NDArray array = Ramp({8}).CopyTo(client.Device());
  array.CreateView({2}, kFloat, 24).CopyFrom(array.CreateView({2}, kFloat, 4));
  EXPECT_TRUE(Matches(array.CreateView({4}, kFloat, 16).CopyTo(kCpu), Reals({4}, {4, 5, 1, 2})));
  EXPECT_ERROR(array.GetNativePtr(), kUnsupported, "not visible to the host");
}

TEST_F(Rpc, CopiesStridedHostTensorsAndRawAllocations) {
  const rpc::Client client = Connect();
  DeviceAPI& api = *DeviceAPI::Get(client.Device());
  int64_t shape[] = {3};
  int64_t strides[] = {2};
  float host[] = {1, 2, 3, 4, 5, 6};
  DLTensor remote{api.AllocDataSpace(client.Device(), 12), client.Device(), 1, kFloat, shape};
  DLTensor even{host, kCpu, 1, kFloat, shape, strides, 0};
  DLTensor odd{host, kCpu, 1, kFloat, shape, strides, 4};
  api.CopyDataFromTo(&even, &remote);
  api.CopyDataFromTo(&remote, &odd);
  api.StreamSync(client.Device());
  api.FreeDataSpace(client.Device(), remote.data);
  EXPECT_THAT(host, ::testing::ElementsAre(1, 1, 3, 3, 5, 5));
}

TEST_F(Rpc, ServesEveryScope) {
  if (!WhyOpenCLIsMissing().empty()) GTEST_SKIP() << WhyOpenCLIsMissing();
  const rpc::Client client = Connect();
  const DLDevice gpu = client.Device(kOpenCL);
  const NDArray sent = Ramp({6, 10, 30, 50, 4});  // More than one chunk.
  NDArray previous = sent.CopyTo(client.Device());
  for (const char* scope :
       {"global", "global.texture", "global.texture-weight", "global.texture-nhwc"}) {
    SCOPED_TRACE(scope);
    const NDArray shape = scope == std::string("global.texture-weight")
                              ? sent.CreateView({60, 30, 50, 4}, kFloat)
                              : sent;
    EXPECT_TRUE(Matches(shape.CopyTo(gpu, scope).CopyTo(kCpu), shape));
    const NDArray next = NDArray::Empty(shape.Shape(), kFloat, gpu, scope);
    next.CopyFrom(previous);
    EXPECT_TRUE(Matches(next.CopyTo(kCpu), shape));
    EXPECT_TRUE(Matches(next.CreateView({8}, kFloat, 16).CopyTo(kCpu), Ramp({8}, 4)));
    previous = next;
  }
  EXPECT_ERROR(NDArray::Empty({1, 1, 4}, kFloat, client.Device(), "texture"), kUnsupported,
               "no textures");

  const DeviceAttributes here = DeviceAPI::Get(kOpenCL)->GetAttributes(kOpenCL);
  const DeviceAttributes there = DeviceAPI::Get(gpu)->GetAttributes(gpu);
  EXPECT_EQ(there.name, here.name);
  EXPECT_EQ(there.max_texture_width, here.max_texture_width);
  EXPECT_EQ(there.memory_bytes, here.memory_bytes);
}

TEST_F(Rpc, PassesValuesAndErrors) {
  Start({.functions = OneFunction("echo", [](PackedArgs args) { return args[0]; })});
  const rpc::Client client = Connect();
  EXPECT_FALSE(client.HasFunction("absent"));
  EXPECT_ERROR(client.GetFunction("absent"), kInvalidArgument, "no function 'absent'");
  const PackedFunc echo = client.GetFunction("echo");
  EXPECT_EQ(echo(-7).As<int64_t>(), -7);
  EXPECT_EQ(echo(0.5).As<double>(), 0.5);
  EXPECT_EQ(echo(std::string("a\0b", 3)).As<std::string>(), std::string("a\0b", 3));
  EXPECT_EQ(DataTypeName(echo(kBoolDataType)), "bool");
  EXPECT_EQ(DeviceName(echo(client.Device())), "cpu");
  EXPECT_TRUE(echo(nullptr).Is<std::monostate>());
  const NDArray view = Ramp({8}).CopyTo(client.Device()).CreateView({2}, kFloat, 8);
  EXPECT_TRUE(Matches(echo(view).As<NDArray>().CopyTo(kCpu), Ramp({2}, 2)));

  EXPECT_ERROR(echo(), kInvalidArgument, "on the server: expected at least 1");
  EXPECT_ERROR(echo(Ramp({1})), kInvalidArgument, "copy the one on cpu");
  EXPECT_ERROR(echo(Module()), kInvalidArgument, "modules of this session");
  int local_variable = 0;
  EXPECT_ERROR(echo(static_cast<void*>(&local_variable)), kInvalidArgument, "type code 3");
  EXPECT_ERROR(NDArray::Empty({1}, kFloat, client.Device({kDLOpenCL, 99})), kDevice, "opencl:99");
  EXPECT_EQ(echo(1).As<int64_t>(), 1);
}

TEST_F(Rpc, ThreadsTakeTurns) {
  const rpc::Client client = Connect();
  std::vector<std::thread> threads;
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&client, sent = Ramp({5000}, first)] {
      for (int round = 0; round < 10; ++round) {
        EXPECT_TRUE(Matches(sent.CopyTo(client.Device()).CopyTo(kCpu), sent));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Rpc, RunsAndTimesAnUploadedModel) {
  const rpc::Client client = Connect();
  client.Upload(local.Write("m", AddOne().Model()), "model.onnx");
  const Module executor = client.LoadModule("model.onnx").GetFunction("default")(client.Device());
  EXPECT_FALSE(executor.HasFunction("absent"));
  EXPECT_TRUE(executor.GetFunction("get_input")("absent").Is<std::monostate>());
  executor.GetFunction("get_input")("x").As<NDArray>().CopyFrom(Ramp({16}));
  executor.GetFunction("run")();
  const NDArray first = executor.GetFunction("get_output")(0);

  // The binding keeps the array alive after the client has freed it.
  executor.GetFunction("set_input_zero_copy")(0, Ramp({16}, 10).CopyTo(client.Device()));
  const PackedFunc timer = client.GetFunction("runtime.RPCTimeEvaluator")(
      executor, "run", 1, 0, /*calls=*/2, /*repeats=*/3, /*min_repeat_ms=*/2, 100, 1, 1, 4096, "");
  const std::string seconds = timer();
  ASSERT_EQ(seconds.size(), 3 * sizeof(double));
  double mean = 0;
  std::memcpy(&mean, seconds.data(), sizeof mean);
  EXPECT_GT(mean, 0);
  EXPECT_TRUE(Matches(first.CopyTo(kCpu), Ramp({16}, 1)));
  EXPECT_TRUE(
      Matches(executor.GetFunction("get_output")(0).As<NDArray>().CopyTo(kCpu), Ramp({16}, 11)));
}

TEST_F(Rpc, KeepsUploadsInAPrivateFolderUnderACap) {
  Start({.max_upload_bytes = 3'000'000});
  {
    const rpc::Client client = Connect();
    const PackedFunc download = client.GetFunction("tvm.rpc.server.download");
    const std::string content(2'000'000, 'x');
    const std::string large = local.Write("large", content);
    const std::string empty = local.Write("empty", "");
    for (const std::string& name :
         {std::string("../escape"), work.PathOf("escape"), std::string("a/b"), std::string(".."),
          std::string("."), std::string(), std::string("a\0b", 3), std::string(300, 'n')}) {
      EXPECT_ERROR(client.Upload(large, name), kInvalidArgument, "plain file name");
    }
    EXPECT_ERROR(download(large), kNotFound, "has been uploaded");
    EXPECT_ERROR(client.LoadModule(large), kNotFound, "has been uploaded");
    EXPECT_ERROR(client.GetFunction("tvm.rpc.server.remove")(large), kNotFound, "uploaded");
    EXPECT_EQ(WorkEntries(), 1);
#ifndef _WIN32  // There, a list of users takes the place of these bits.
    EXPECT_EQ(std::filesystem::directory_iterator(work.Path())->status().permissions(),
              std::filesystem::perms::owner_all);
#endif

    client.Upload(large, "a");
    client.Upload(large, "a");
    EXPECT_ERROR(client.Upload(large, "b"), kLimitExceeded, "the server allows 3000000");
    EXPECT_EQ(download("a").As<std::string>(), content);
    client.GetFunction("tvm.rpc.server.remove")("a");
    client.Upload(large, "b");
    client.Upload(empty, "b");
    EXPECT_EQ(download("b").As<std::string>(), "");
    EXPECT_EQ(WorkEntries(), 2);

    EXPECT_ERROR(client.Upload(large, "c", [](auto...) { return false; }), kCancelled, "cancelled");
    EXPECT_ERROR(download("b"), kIo, "session has ended");
    ExpectNextClientIsServed();
  }
  Stop();
  EXPECT_EQ(WorkEntries(), 0);
}

TEST_F(Rpc, RefusesNativeCodeUnlessAllowed) {
  const rpc::Client client = Connect();
  client.Upload(local.Write("library", "\177ELF and so on"), "harmless.onnx");
  EXPECT_ERROR(client.LoadModule("harmless.onnx"), kUnsupported, "--allow-native-code");
}

TEST_F(Rpc, CapsAndClearsWhatAClientAllocates) {
  Start({.max_tensor_bytes = 1000});
  const rpc::Client client = Connect();
  Ramp({200}, 1).CopyTo(client.Device());
  const NDArray array = NDArray::Empty({200}, kFloat, client.Device());
  EXPECT_ERROR(NDArray::Empty({51}, kFloat, client.Device()), kLimitExceeded, "allows 1000");
  array.CreateView({1}, kFloat).CopyFrom(Reals({1}, {0}));
  EXPECT_TRUE(Matches(array.CopyTo(kCpu), Reals({200}, std::vector<double>(200))));
}

TEST_F(Rpc, NeedsTheKey) {
  EXPECT_ERROR(rpc::Server({}), kInvalidArgument, "a key needs");
  EXPECT_ERROR(rpc::Server({.key = "two words"}), kInvalidArgument, "without spaces");
  EXPECT_ERROR(rpc::Server({.key = "k", .work_dir = work.PathOf("absent")}), kIo, "absent");
  Start();
  EXPECT_ERROR(rpc::Server({.key = "k", .port = server->Port()}), kIo, "already in use");
  for (const char* key : {"secre", "secrets", "Secret", "secretclient:secret"}) {
    EXPECT_ERROR(rpc::Client::Connect("127.0.0.1", server->Port(), key), kInvalidArgument,
                 "another key");
  }
  ExpectNextClientIsServed();
  EXPECT_THAT(Log(), HasSubstr("is refused: its key is wrong"));
  EXPECT_THAT(Log(), ::testing::Not(HasSubstr("secre")));
}

TEST_F(Rpc, ASecondClientWaitsAndStoppingEndsASession) {
  const rpc::Client first = Connect();
  const NDArray array = Ramp({4}).CopyTo(first.Device());
  EXPECT_ERROR(Connect({.timeout_seconds = 0.05}), kIo, "busy with another client");
  Stop();
  EXPECT_ERROR(array.CopyTo(kCpu), kIo, "session has ended");
  EXPECT_EQ(WorkEntries(), 0);
}

#ifdef _WIN32
TEST(RpcClient, CannotAttachOnWindows) {
  EXPECT_ERROR(rpc::Client::Attach(0, 1), kIo, "not supported");
}
#else
struct Pipe {
  Pipe() {
    int ends[2];
    EXPECT_EQ(pipe(ends), 0);
    reader = rpc::Descriptor(ends[0]);
    writer = rpc::Descriptor(ends[1]);
  }

  rpc::Descriptor reader;
  rpc::Descriptor writer;
};

// Passes on one packet, and returns its whole size; 0 at the end of the input.
size_t Relay(rpc::Stream& from, rpc::Stream& to) {
  if (!from.AwaitMessage(0)) return 0;
  uint64_t length = 0;
  from.Receive(&length, sizeof length);
  std::string body(length, '\0');
  from.Receive(body.data(), length);
  to.Send(&length, sizeof length);
  to.Send(body.data(), length);
  return sizeof length + length;
}

TEST_F(Rpc, SpeaksOverPipesInPacketsThatFitTheServer) {
  Start({.functions =
             OneFunction("tvm.rpc.server.GetCRTMaxPacketSize", [](PackedArgs) { return 150; })});
  Pipe requests;
  Pipe replies;
  size_t largest = 0;
  std::thread relay([&] {
    const rpc::Descriptor socket = rpc::ConnectTo("127.0.0.1", server->Port(), 10);
    rpc::Stream far(socket.Get(), socket.Get(), 10);
    rpc::Stream near(requests.reader.Get(), replies.writer.Get(), 10);
    std::string greeting = rpc::GreetingOf("client", "secret");
    far.Send(greeting.data(), greeting.size());
    far.Receive(greeting.data(), greeting.size());
    for (size_t reply = 1; reply > 0;) {
      largest = std::max(largest, Relay(near, far));
      largest = std::max(largest, reply = Relay(far, near));
    }
  });
  {
    const rpc::Client client = rpc::Client::Attach(replies.reader.Get(), requests.writer.Get());
    EXPECT_TRUE(Matches(Ramp({7, 31}).CopyTo(client.Device()).CopyTo(kCpu), Ramp({7, 31})));
    EXPECT_ERROR(client.HasFunction(std::string(200, 'f')), kLimitExceeded, "limit of 150");
  }
  relay.join();
  EXPECT_THAT(largest, ::testing::AllOf(::testing::Gt(140), ::testing::Le(150)));
}

TEST(RpcClient, SurvivesAServerThatIsGoneSilentOrTalksNonsense) {
  const auto attach = [](const std::string& reply, bool reads) {
    Pipe requests;
    const Pipe replies;
    if (!reads) requests.reader = rpc::Descriptor();
    ASSERT_EQ(write(replies.writer.Get(), reply.data(), reply.size()), std::ssize(reply));
    rpc::Client::Attach(replies.reader.Get(), requests.writer.Get(), {.timeout_seconds = 0.02});
  };
  EXPECT_ERROR(attach("", false), kIo, "Broken pipe");
  EXPECT_ERROR(attach("", true), kIo, "silent");
  EXPECT_ERROR(attach("login: please wait", true), kIo, "a packet claims");
  EXPECT_ERROR(attach(std::string("\x20\0\0\0\0\0\0\0\4\0", 10), true), kIo, "stalled");
  EXPECT_ERROR(attach(std::string("\4\0\0\0\0\0\0\0\x63\0\0\0", 12), true), kIo, "code 99");
  EXPECT_ERROR(rpc::Client::Attach(-1, -1), kIo, "descriptor -1");
}
#endif

}  // namespace
}  // namespace tensorrt::test
