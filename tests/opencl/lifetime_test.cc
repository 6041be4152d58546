// OpenCL inside a process that exits, forks, unloads plug-ins and runs many threads.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "opencl/models.h"
#include "opencl/opencl_fixture.h"

namespace tensorrt::test {
namespace {

class Lifetime : public OpenCLTest {
 protected:
  // Each EXPECT_EXIT then starts the program anew, instead of forking one that has a driver.
  Lifetime() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

#define EXPECT_CLEAN_EXIT(statements) \
  EXPECT_EXIT(({                      \
                statements;           \
                std::exit(0);         \
              }),                     \
              ::testing::ExitedWithCode(0), "")

Executor UsedExecutor() {
  Executor executor(AddOne({16}), {.device = kOpenCL});
  RunOnce(executor, Random().Array({16}));
  return executor;
}

// Constructed before the driver is opened, and so destroyed after the driver has shut down.
std::optional<Executor> global_executor;
NDArray global_array;

void FillGlobalsAndThreadLocals() {
  global_executor = UsedExecutor();
  global_array = global_executor->GetOutput(0);
#ifdef TENSORRT_USE_OPENCL_ENABLE_HOST_PTR
  global_array.GetNativePtr();
#endif
  static const Executor local_static = UsedExecutor();
  const auto use_thread_local = [] { thread_local const Executor executor = UsedExecutor(); };
  use_thread_local();
  std::thread(use_thread_local).join();
}

TEST_F(Lifetime, ExitsWithExecutorsInGlobalsAndThreadLocals) {
  EXPECT_CLEAN_EXIT(FillGlobalsAndThreadLocals());
}

void LeaveKernelsQueued() {
  // A program that no cache has seen, so that the driver is still compiling when we exit.
  const AddKernel add(kOpenCL, {}, getpid());
  global_array = NDArray::Empty({1 << 20}, kFloat, kOpenCL);
  StreamHandle stream = DeviceAPI::Get(kOpenCL)->CreateStream(kOpenCL);
  for (int i = 0; i < 20; ++i) {
    const opencl::ScopedAcquire acquire(global_array, Access::kReadWrite, stream);
    add.Enqueue(global_array, stream);
  }
}

void LeaveARunInFlight() {
  global_executor.emplace(ConvNet({1, 4, 256, 256}), ExecutorOptions{.device = kOpenCL});
  global_executor->SetInput(0, Random().Array({1, 4, 256, 256}));
  global_executor->RunAsync();
}

TEST_F(Lifetime, ExitsWithWorkStillQueued) {
  EXPECT_CLEAN_EXIT(LeaveKernelsQueued());
  EXPECT_CLEAN_EXIT(LeaveARunInFlight());
}

void LoadRunAndUnload(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    void* plugin = dlopen(TENSORRT_TEST_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) throw std::runtime_error(dlerror());
    const auto add_one = reinterpret_cast<float (*)(float)>(dlsym(plugin, "AddOneOnOpenCL"));
    const auto x = static_cast<float>(round);
    // On another thread, since thread-locals of the main one would keep the plug-in loaded.
    std::thread([&] {
      if (add_one(x) != x + 1) std::abort();
    }).join();
    dlclose(plugin);
  }
}

TEST_F(Lifetime, SurvivesAHundredRoundsOfDlclose) { EXPECT_CLEAN_EXIT(LoadRunAndUnload(100)); }

bool FailsBecauseOfTheFork(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string_view(error.what()).find("fork") != std::string_view::npos;
  }
  return false;
}

TEST_F(Lifetime, AForkedChildCanDestroyButNotRun) {
  std::optional<Executor> executor = UsedExecutor();
  NDArray array = Write(NDArray::Empty({16}, kFloat, kOpenCL), Ramp(16));

  // The fork catches this thread with the device's locks held, now and then.
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) NDArray::Empty({16}, kFloat, kOpenCL);
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      const bool refused =
          FailsBecauseOfTheFork([&] { executor->Run(); }) &&
          FailsBecauseOfTheFork([&] { Read(array); }) &&
          FailsBecauseOfTheFork([] { NDArray::Empty({1}, kFloat, kOpenCL); }) &&
          FailsBecauseOfTheFork(UsedExecutor) &&
          std::ranges::count(ListDevices(), kDLOpenCL, &DLDevice::device_type) == 0;
      executor.reset();
      array = {};
      _exit(refused ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
  EXPECT_EQ(Read(RunOnce(*executor, array)), Ramp(16, 1));
}

TEST_F(Lifetime, EightThreadsStartTogetherWithDifferentPrecisions) {
  constexpr int kThreads = 8;
  FakeOpenCL fake({.own_context = true});
  const Model model = ConvNet({1, 4, 5, 5});
  std::atomic<int> compiled = 0;
  const auto run = [&](int i) {
    Executor executor(model,
                      {.device = fake.Device(),
                       .precision = i % 2 == 0 ? Precision::kFloat32 : Precision::kFloat16,
                       .storage = Storage::kTexture,
                       .kind = i % 4 < 2 ? ExecutorKind::kGraph : ExecutorKind::kVirtualMachine});
    NDArray result;
    for (int round = 0; round < 5; ++round)
      result = RunOnce(executor, Random(i).Array({1, 4, 5, 5}));
    compiled += executor.ProgramsCompiled();
    return result;
  };

  NDArray results[kThreads];
  {
    std::latch start(kThreads);
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        start.arrive_and_wait();
        results[i] = run(i);
      });
    }
  }
  EXPECT_EQ(compiled, fake.Calls("clBuildProgram"));
  for (int i = 0; i < kThreads; ++i) EXPECT_TRUE(Matches(results[i], run(i))) << "thread " << i;
}

}  // namespace
}  // namespace tensorrt::test
