#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/tiles.h"
#include "gpu/tuning/varied_kernel.h"

namespace tensorrt::gpu {
namespace {

using enum op::RecurrentInput;

/// The fields are those of recurrent.cl.
struct Variant {
  int64_t units, splits, rows;
  bool is_resident;
  bool is_one_launch;

  int64_t Threads() const { return units * splits; }
  std::string Name() const {
    return fmt::format("recurrent {} {}x{} by {}{}", is_one_launch ? "whole" : "stepwise", units,
                       splits, rows, is_resident ? " resident" : "");
  }
};

struct Sizes {
  explicit Sizes(const Call& call) : gates(call.op.As<op::Recurrent>()->Gates()) {
    const Extents shape = call.outputs[0].Shape();
    steps = shape[0];
    batch = shape[1];
    directions = shape[2];
    width = shape[3];
  }

  int64_t Team(const Variant& v) const { return CeilDiv(width, v.units); }
  int64_t Groups(const Variant& v) const { return Team(v) * directions * CeilDiv(batch, v.rows); }
  int64_t Padded(const Variant& v) const { return RoundUp(width, 4 * v.splits); }
  int64_t WeightsPerThread(const Variant& v) const { return gates * Padded(v) / v.splits; }
  int64_t LocalBytes(const Variant& v) const {
    return 4 * v.rows * (Padded(v) + 4 * v.splits * (v.units + 1));
  }

  int64_t gates, steps, batch, directions, width;
};

// Work-groups may wait for each other only where they are known to start in order and stay.
void AddTeams(const DeviceInfo& info, const Sizes& sizes, std::vector<Variant>& variants) {
  if (info.compute_capability < 70) return;
  const size_t first = variants.size();
  for (const int64_t registers : {64, 128}) {
    const auto splits = static_cast<int64_t>(std::bit_ceil<uint64_t>(
        std::max<int64_t>(4, CeilDiv(sizes.gates * sizes.width, registers))));
    for (const int64_t rows : {1, 2, 4}) {
      const Variant v{256 / std::min<int64_t>(splits, 256), splits, rows, true, true};
      if (splits <= 32 && sizes.Team(v) > 1 && 2 * sizes.Team(v) <= info.compute_units)
        variants.push_back(v);
    }
  }
  // In microseconds for a step: teams that do not fit the device take turns.
  const auto cost = [&](const Variant& v) {
    return static_cast<double>(CeilDiv(sizes.Groups(v), info.compute_units)) *
           (1 + static_cast<double>(v.rows * sizes.WeightsPerThread(v)) / 500);
  };
  std::stable_sort(variants.begin() + static_cast<ptrdiff_t>(first), variants.end(),
                   [&](const Variant& a, const Variant& b) { return cost(a) < cost(b); });
}

std::vector<Variant> RankVariants(const DeviceInfo& info, const Call& call) {
  const Sizes sizes(call);
  const bool is_desktop = ClassOf(info) == DeviceClass::kDesktop;
  const auto limit =
      static_cast<int64_t>(std::min(info.max_work_group_size, info.max_work_item_sizes[0]));
  std::vector<Variant> variants;
  const auto add_alone = [&](bool is_resident, int64_t threads, int64_t most_weights) {
    const int64_t splits =
        info.is_cpu ? 1 : std::min(threads / sizes.width, CeilDiv(sizes.width, 8));
    if (splits == 0 || sizes.width > threads) return;
    const Variant v{sizes.width, std::min<int64_t>(splits, 8), 1, is_resident, true};
    if (sizes.WeightsPerThread(v) <= most_weights) variants.push_back(v);
  };
  if (!info.is_cpu) add_alone(true, std::min<int64_t>(limit, 256), is_desktop ? 128 : 32);
  if (is_desktop) add_alone(true, std::min<int64_t>(limit, 512), 96);
  AddTeams(info, sizes, variants);
  add_alone(false, std::min<int64_t>(limit, 256), info.is_cpu ? INT64_MAX : 512);
  const int64_t rows = sizes.batch > 2 ? 4 : 1;
  if (is_desktop) variants.push_back({8, 32, rows, false, false});
  if (!info.is_cpu) variants.push_back({8, 8, rows, false, false});
  variants.push_back({16, 1, 1, false, false});
  variants.push_back({1, 1, 1, false, false});
  std::erase_if(variants, [&](const Variant& v) {
    return v.Threads() > limit || sizes.LocalBytes(v) > info.local_memory_bytes;
  });
  return variants;
}

Program SourceFor(const Call& call, const Variant& variant) {
  Program source("recurrent");
  return source.Tensor("gates", call.inputs[kGates])
      .Tensor("output", call.outputs[0])
      .Define("CELL", static_cast<int>(call.op.As<op::Recurrent>()->cell))
      .Define("WIDTH", Sizes(call).width)
      .Define("UNITS", variant.units)
      .Define("SPLITS", variant.splits)
      .Define("ROWS", variant.rows)
      .Define("RESIDENT", variant.is_resident);
}

class RecurrentKernel final : public VariedKernel {
 public:
  explicit RecurrentKernel(const Context& context) : VariedKernel(context, {}) {}

  std::vector<std::string> Variants(const Call& call) const override {
    std::vector<std::string> names;
    for (const Variant& variant : RankVariants(context_.Info(), call))
      names.push_back(variant.Name());
    return names;
  }

  void Request(const Call& call, size_t variant) const override {
    context_.Request(SourceFor(call, RankVariants(context_.Info(), call).at(variant)));
  }

  std::unique_ptr<Launch> SpecializeVariant(const Call& call, Queue& queue,
                                            size_t index) const override {
    const std::vector<Variant> variants = RankVariants(context_.Info(), call);
    if (index >= variants.size()) return nullptr;
    const Variant& variant = variants[index];
    const Program source = SourceFor(call, variant);
    const op::Recurrent& layer = *call.op.As<op::Recurrent>();
    const Sizes sizes(call);
    const int64_t states = sizes.directions * sizes.batch * sizes.width;
    const int64_t rounds = sizes.steps * (layer.cell == op::Cell::kGruResetFirst ? 2 : 1);

    DispatchList launch(context_, call);
    launch.name = variant.Name();
    const int64_t mail = launch.ReserveScratch(16 * states);
    const int64_t paused = launch.ReserveScratch(8 * states);
    const bool is_team = sizes.Team(variant) > 1;
    if (is_team && variant.is_one_launch) {
      launch.Add(source, "Clear").Scratch(mail).Int(2 * states).Cover(2 * states);
    }
    int64_t round = 0;
    do {
      const int64_t end = is_team && !variant.is_one_launch ? std::min(round + 1, rounds) : rounds;
      Dispatch& dispatch = launch.Add(source, "Recurrent");
      if (variant.Threads() > dispatch.GroupLimit()) return nullptr;
      for (size_t input = 0; input < kRecurrentInputCount; ++input) dispatch.Input(input);
      dispatch.Output(0).Result(1).Result(2).Scratch(mail).Scratch(paused);
      dispatch.Ints({sizes.steps, sizes.batch, sizes.directions, layer.backwards});
      dispatch.Ints({call.Has(kCandidateBias), call.Has(kLengths), call.Has(kFirstHidden),
                     call.Has(kFirstMemory)});
      dispatch.Ints({round, end})
          .Cover({sizes.Groups(variant) * variant.Threads()}, {variant.Threads()});
      round = end;
    } while (round < rounds);
    return std::move(launch).Bind(queue);
  }
};

}  // namespace

std::unique_ptr<VariedKernel> CreateRecurrentKernel(const Context& context) {
  return std::make_unique<RecurrentKernel>(context);
}

}  // namespace tensorrt::gpu
