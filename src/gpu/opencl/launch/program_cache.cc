#include "gpu/opencl/launch/program_cache.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "gpu/opencl/launch/ptx_assembler.h"

namespace tensorrt::opencl {

struct Program {
  std::string key;  ///< The options, a NUL, and the source.
  std::mutex mutex;
  ProgramHandle handle;  ///< Set once.

  const char* Options() const { return key.c_str(); }
  const char* Source() const { return key.c_str() + key.find('\0') + 1; }
};

namespace {

constexpr std::string_view kDiskKind = "program";
constexpr size_t kMaxUnusedPrograms = 1024;
constexpr size_t kMaxBuildThreads = 16;
constexpr size_t kMaxLogBytes = 8192;
// A compiler that is short of memory may do better alone, but is not asked at every new shape.
constexpr int kMaxRefusals = 3;

ProgramHandle BuildFromSource(const Device& device, const Program& program) {
  const char* source = program.Source();
  cl_device_id id = device.Id();
  ProgramHandle built(
      TENSORRT_CL_CREATE(clCreateProgramWithSource, device.Context(), 1, &source, nullptr));
  const cl_int status =
      Cl().clBuildProgram(built.get(), 1, &id, program.Options(), nullptr, nullptr);
  if (status == CL_SUCCESS) return built;
  // Any status may be this program's fault: Adreno's compiler runs out of memory on long ones.
  const auto log =
      TENSORRT_CL_INFO(std::string, clGetProgramBuildInfo, built.get(), id, CL_PROGRAM_BUILD_LOG);
  throw UnusableProgram(
      fmt::format("OpenCL: {} cannot build a program with the options {} (clBuildProgram: {}):\n{}",
                  device.Info().name, Quoted(program.Options()), StatusName(status),
                  log.substr(0, kMaxLogBytes)));
}

// Null if the driver refuses the binary, as it may after an update that kept its version text.
ProgramHandle BuildFromBinary(const Device& device, const Program& program,
                              const std::string& binary) {
  cl_device_id id = device.Id();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  ProgramHandle built(
      Cl().clCreateProgramWithBinary(device.Context(), 1, &id, &size, &bytes, nullptr, &status));
  if (status == CL_SUCCESS) {
    status = Cl().clBuildProgram(built.get(), 1, &id, program.Options(), nullptr, nullptr);
  }
  return status == CL_SUCCESS ? std::move(built) : nullptr;
}

// Mali finishes compiling when kernels are created, and only then is the binary complete.
void CreateAllKernels(cl_program program) {
  cl_uint count = 0;
  TENSORRT_CL(clCreateKernelsInProgram, program, 0, nullptr, &count);
  if (count == 0) return;
  std::vector<cl_kernel> kernels(count);
  TENSORRT_CL(clCreateKernelsInProgram, program, count, kernels.data(), nullptr);
  for (cl_kernel kernel : kernels) Cl().clReleaseKernel(kernel);
}

// An app's context may hold several devices, and a program lists a binary for each.
std::string BinaryOf(cl_program program, const Device& device) {
  if (device.Info().vendor == Vendor::kMali) CreateAllKernels(program);
  const auto count = TENSORRT_CL_INFO(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  const auto read_list = [&]<typename T>(cl_program_info what, std::vector<T>& list) {
    list.resize(count);
    TENSORRT_CL(clGetProgramInfo, program, what, count * sizeof(T), list.data(), nullptr);
  };
  std::vector<cl_device_id> ids;
  std::vector<size_t> sizes;
  read_list(CL_PROGRAM_DEVICES, ids);
  read_list(CL_PROGRAM_BINARY_SIZES, sizes);

  std::vector<std::string> binaries(count);
  std::vector<char*> targets;
  for (size_t i = 0; i < count; ++i) {
    binaries[i].resize(sizes[i]);
    targets.push_back(binaries[i].data());
  }
  read_list(CL_PROGRAM_BINARIES, targets);
  const auto index =
      static_cast<size_t>(std::find(ids.begin(), ids.end(), device.Id()) - ids.begin());
  return index < count ? std::move(binaries[index]) : std::string();
}

ProgramHandle Compile(const Device& device, const Program& program) {
  ProgramHandle built = BuildFromSource(device, program);
  if (program.key.find(kHopperMarks[0]) == std::string::npos) return built;
  built = BuildFromBinary(device, program, WithHopperInstructions(BinaryOf(built.get(), device)));
  if (!built) throw UnusableProgram("OpenCL: the driver refuses code for sm_90a");
  return built;
}

// NVIDIA hands out PTX, and takes a tenth of a second to assemble each program again. It loads
// machine code at once, but does not promise to, so that is tried before it is kept.
std::string QuickestBinaryOf(const Device& device, const Program& program) {
  std::string binary = BinaryOf(program.handle.get(), device);
  if (device.Info().compute_capability == 0) return binary;
  std::string code = AssemblePtx(binary, program.Options());
  return !code.empty() && BuildFromBinary(device, program, code) ? code : binary;
}

void StoreBinary(const DiskCache& disk, const Device& device, const Program& program) {
  try {
    const std::string binary = QuickestBinaryOf(device, program);
    if (!binary.empty()) disk.Store(kDiskKind, program.key, binary);
  } catch (const Error&) {
    // The program works even if the driver will not hand it out.
  }
}

}  // namespace

std::shared_ptr<Program> SharedPrograms::FindOrAdd(const std::string& source,
                                                   const std::string& options) {
  std::string key = options + '\0' + source;
  std::lock_guard lock(mutex_);
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  if (programs_.size() >= kMaxUnusedPrograms) {
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  auto program = std::make_shared<Program>();
  program->key = std::move(key);
  programs_.emplace(program->key, program);
  return program;
}

ProgramCache::ProgramCache(Device& device, std::string cache_dir, PlanCache plan)
    : device_(device), disk_(std::move(cache_dir), device.Info().Identity(), std::move(plan)) {}

void ProgramCache::Request(const std::string& source, const std::string& options) {
  Note(source, options);
}

void ProgramCache::BuildRequested(const ProgressCallback& progress) {
  RequireDriver();
  std::vector<Entry*> entries;
  {
    std::lock_guard lock(mutex_);
    entries.swap(requested_);
  }
  if (entries.empty()) return;

  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  const auto build_next = [&] {
    const size_t index = next++;
    if (index >= entries.size()) return false;
    try {
      Build(*entries[index]);
    } catch (const std::exception&) {
      // `Get` tries again, and its caller knows which node to blame.
    }
    ++done;
    return true;
  };
  const auto report = [&] {
    if (!progress || progress("building OpenCL programs", done, entries.size())) return;
    Fail(ErrorCode::kCancelled, "building OpenCL programs was cancelled");
  };

  struct Helpers {
    std::vector<std::thread> threads;
    std::atomic<bool> stop = false;
    ~Helpers() {
      stop = true;
      for (std::thread& thread : threads) thread.join();
    }
  };
  {
    Helpers helpers;
    // Oclgrind's compiler crashes when two threads use it at once.
    const bool is_oclgrind = device_.Info().platform_version.find("Oclgrind") != std::string::npos;
    const size_t allowed = is_oclgrind ? 1 : kMaxBuildThreads;
    const size_t threads =
        std::min<size_t>({entries.size(), std::thread::hardware_concurrency(), allowed});
    try {
      while (helpers.threads.size() + 1 < threads) {
        helpers.threads.emplace_back([&] {
          while (!helpers.stop && build_next()) {
          }
        });
      }
    } catch (const std::system_error&) {
      // Fewer threads do the same work.
    }
    do {
      report();
    } while (build_next());
  }
  report();
}

cl_program ProgramCache::Get(const std::string& source, const std::string& options) {
  Entry& entry = Note(source, options);
  if (!entry.ready) {
    BuildRequested();
    Build(entry);
  }
  return entry.program->handle.get();
}

KernelHandle ProgramCache::CreateKernel(const std::string& source, const std::string& options,
                                        const char* name) {
  return KernelHandle(TENSORRT_CL_CREATE(clCreateKernel, Get(source, options), name));
}

ProgramCache::Entry& ProgramCache::Note(const std::string& source, const std::string& options) {
  RequireDriver();
  std::shared_ptr<Program> program = device_.Programs()->FindOrAdd(source, options);
  std::lock_guard lock(mutex_);
  Entry& entry = entries_[program.get()];
  if (!entry.program) {
    entry.program = std::move(program);
    requested_.push_back(&entry);
  }
  return entry;
}

void ProgramCache::Build(Entry& entry) {
  Program& program = *entry.program;
  std::lock_guard lock(program.mutex);
  if (entry.ready) return;
  if (entry.refusals == kMaxRefusals) throw UnusableProgram(entry.refusal);
  std::optional<std::string> binary = disk_.Load(kDiskKind, program.key);
  if (!program.handle && binary) program.handle = BuildFromBinary(device_, program, *binary);
  if (!program.handle) {
    binary.reset();
    try {
      program.handle = Compile(device_, program);
    } catch (const UnusableProgram& error) {
      entry.refusal = error.what();
      ++entry.refusals;
      throw;
    }
    ++compiled_;
  }
  if (!binary && disk_.Enabled()) StoreBinary(disk_, device_, program);
  entry.ready = true;
}

}  // namespace tensorrt::opencl
