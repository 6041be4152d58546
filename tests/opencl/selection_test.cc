// Kernels are chosen from a device's limits alone, so the choice can be tested with no driver.

#include <gmock/gmock.h>

#include <map>

#include "gpu/backend.h"
#include "gpu/dispatch.h"
#include "support/backends.h"

namespace tensorrt::test {
namespace {

using ::testing::HasSubstr;

struct Listed final : Launch {
  std::string Name() const override { return name; }
  void Run(const Arguments&) override {}

  std::string name;
  std::vector<gpu::Grid> grids;
};

// Keeps what it is asked to launch.
class PaperDriver final : public gpu::Driver {
 public:
  explicit PaperDriver(gpu::DeviceInfo info) : info_(std::move(info)) {}

  DLDevice Device() const override { return {kDLOpenCL, 0}; }
  const gpu::DeviceInfo& Info() const override { return info_; }
  const gpu::DiskCache& Disk() const override { return disk_; }
  void Request(const gpu::Program&) override {}
  const gpu::Function& Find(const gpu::Program& program, std::string_view name) override {
    const gpu::Function function{program, std::string(name),
                                 static_cast<int64_t>(info_.max_work_group_size)};
    return functions_.try_emplace(program.Key() + function.name, function).first->second;
  }
  int ProgramsCompiled() const override { return 0; }
  std::unique_ptr<Queue> CreateQueue() override { return std::make_unique<Queue>(); }
  std::unique_ptr<Launch> Bind(gpu::DispatchList list, Queue&) override {
    auto listed = std::make_unique<Listed>();
    listed->name = list.name;
    for (const gpu::Dispatch& dispatch : list.dispatches) listed->grids.push_back(dispatch.grid);
    return listed;
  }
  std::unique_ptr<Launch> BindTextureCopy(const Call&, Queue&) override { return nullptr; }

 private:
  gpu::DeviceInfo info_;
  gpu::DiskCache disk_{"", ""};
  std::map<std::string, gpu::Function> functions_;
};

// An LSTM of 50 steps.
Listed Choose(gpu::Vendor vendor, int compute_units, int64_t width) {
  const gpu::DeviceInfo info{.vendor = vendor,
                             .is_gpu = true,
                             .compute_capability = vendor == gpu::Vendor::kNvidia ? 86 : 0,
                             .compute_units = compute_units,
                             .max_work_group_size = 256,
                             .max_work_item_sizes = {256, 256, 64},
                             .local_memory_bytes = 16384,
                             .max_allocation_bytes = 1 << 27};
  const auto backend = gpu::CreateBackend(std::make_unique<PaperDriver>(info), {});
  Call call{op::Recurrent{op::Cell::kLstm},
            {{true, {DType::kFloat32, {50, 1, 1, 4 * width}}},
             {true, {DType::kFloat32, {1, 4 * width, width}}}}};
  for (const TensorType& type : InferTypes(call)) call.outputs.push_back({true, type});
  NoPacker packer;
  Queue queue;
  return static_cast<Listed&>(*backend->Prepare(call, packer)->Specialize(call, queue));
}

TEST(Selection, ANarrowLayerIsOneLaunchOnAPhone) {
  const Listed launch = Choose(gpu::Vendor::kMali, 4, 64);
  ASSERT_EQ(launch.grids.size(), 1u);
  EXPECT_EQ(launch.grids[0].global, launch.grids[0].local);
}

TEST(Selection, WorkGroupsWaitForEachOtherOnlyWhereAllCanRunAtOnce) {
  EXPECT_THAT(Choose(gpu::Vendor::kNvidia, 80, 256).name, HasSubstr("whole"));
  for (const Listed& launch :
       {Choose(gpu::Vendor::kNvidia, 8, 256), Choose(gpu::Vendor::kAmd, 80, 256)}) {
    EXPECT_THAT(launch.name, HasSubstr("stepwise"));
    EXPECT_EQ(launch.grids.size(), 50u);
  }
}

}  // namespace
}  // namespace tensorrt::test
