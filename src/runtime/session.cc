#include "runtime/session.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "backend/packing.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "device/host_array.h"
#include "device/ndarray_access.h"

namespace tensorrt {
namespace {

bool AreOneArray(const NDArray& a, const NDArray& b) {
  return a.Defined() && b.Defined() && &a.Tensor() == &b.Tensor();
}

}  // namespace

[[gnu::cold]] Session::Session(std::shared_ptr<const Program> program, EngineFactory create_engine)
    : program_(std::move(program)),
      device_(program_->Target().Device()),
      api_(*DeviceAPI::Get(device_)),
      signature_(program_->AppSignature()),
      queues_(*program_),
      inputs_(program_->Defaults()),
      own_inputs_(signature_.InputCount()),
      input_stores_(signature_.InputCount()),
      feeds_(signature_.InputCount()),
      state_plan_(program_->GetStatePlan()),
      state_(*state_plan_, device_, queues_, io_bytes_),
      symbols_(program_->GetGraph().symbols.size()),
      random_key_input_(signature_.FindInput(kRandomKeyName)) {
  inputs_.resize(signature_.InputCount());
  MemoryBudget& budget = queues_.Budget();
  budget.held = [this] { return Memory().TotalBytes(); };
  engine_ = create_engine(*program_, queues_);
  for (const TensorInfo& info : signature_.Outputs())
    outputs_.emplace_back(info, device_, budget, io_bytes_);
  bound_outputs_.reserve(outputs_.size());
  loans_.reserve(inputs_.size() + outputs_.size());
  inputs = inputs_;
  symbols = symbols_;
}

std::unique_ptr<Session> Session::Clone() const {
  return std::make_unique<Session>(program_, [this](const Program& program, Queues& queues) {
    return engine_->Clone(program, queues);
  });
}

[[gnu::cold]] void Session::SwitchTo(std::shared_ptr<const Program> program) {
  engine_ = engine_->Clone(*program, queues_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const NDArray& fresh = program->Defaults()[i];
    if (!fresh.Defined() || AreOneArray(fresh, program_->Defaults()[i])) continue;
    inputs_[i] = fresh;
    if (input_stores_[i].Defined()) io_bytes_ -= input_stores_[i].ByteSize();
    own_inputs_[i] = input_stores_[i] = feeds_[i] = {};
  }
  program_ = std::move(program);
}

void Session::SetInput(int index, const NDArray& value) {
  signature_.CheckInput(index, value);
  const NDArray& own = OwnInput(index, value);
  if (!NDArrayAccess::Overlap(own, value)) own.CopyFrom(value);
  inputs_[index] = own;
  feeds_[index] = {};
}

void Session::SetInputZeroCopy(int index, const NDArray& array) {
  signature_.CheckInput(index, array);
  const Value& value = InputValue(index);
  CheckBindable("input", signature_.Input(index), value, array);
  const bool is_feed = ParseMemoryScope(array.Scope()) != value.format.scope;
  inputs_[index] = is_feed ? OwnInput(index, array) : array;
  feeds_[index] = is_feed ? array : NDArray();
}

void Session::SetOutputZeroCopy(int index, const NDArray& array) {
  signature_.CheckOutput(index, array);
  CheckBindable("output", signature_.Output(index), {.device = device_}, array);
  if (array.IsReadOnly()) {
    Fail(ErrorCode::kInvalidArgument, "output {}: the array is read-only",
         Quoted(signature_.Output(index).name));
  }
  outputs_[index].Bind(array);
}

NDArray Session::GetInput(int index) {
  const TensorInfo& info = signature_.Input(index);
  if (feeds_[index].Defined()) return feeds_[index];
  // The caller may write to it, and the default belongs to all clones.
  if (HoldsDefault(index)) SetInput(index, NDArray(inputs_[index]));
  if (inputs_[index].Defined()) return inputs_[index];
  if (IsDynamic(info)) {
    Fail(ErrorCode::kInvalidArgument, "input {} has no fixed shape, so it must be set first",
         Quoted(info.name));
  }
  // The caller means to fill it in place; until then it holds zeros, not another tensor's remains.
  queues_.Budget().Require(CheckedMul(ElementCount(info.shape), SizeOf(info.dtype)));
  const NDArray zeros = NDArray::Empty(info.shape, info.dtype);
  std::memset(zeros.GetNativePtr(), 0, zeros.ByteSize());
  SetInput(index, zeros);
  return inputs_[index];
}

NDArray Session::GetOutput(int index) const {
  signature_.Output(index);
  return outputs_[index].Result();
}

void Session::Start(const std::atomic<bool>& cancel, Tracer* run_tracer) {
  const Suspended suspended = std::exchange(suspended_, Suspended::kNot);
  if (suspended == Suspended::kAtEnd) return;
  if (suspended == Suspended::kNot) {
    if (random_key_input_ >= 0) DrawRandomKey();
    state_.SetSymbols(symbols_);
    signature_.BindSymbols(inputs_, symbols_);
    CheckOutputsApart();
  }
  cancelled = &cancel;
  tracer = run_tracer;
  try {
    if (suspended == Suspended::kNot) Begin();
    engine_->Run(*this);
    ReturnLoans();
    for (OutputSlot& output : outputs_) output.Deliver(queues_.Target().Stream());
  } catch (const Suspension&) {
    suspended_ = Suspended::kInEngine;
    throw;
  } catch (...) {
    Abandon();
    throw;
  }
}

void Session::DrawRandomKey() {
  if (!random_key_.Defined()) {
    uint64_t seed = program_->RandomSeed();
    if (seed == 0) {
      std::random_device entropy;
      seed = uint64_t{entropy()} << 32 | entropy();
    }
    const int64_t words[] = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), 0};
    random_key_ = HostArrayOfIntegers({3}, DType::kUInt32, words);
  }
  ++Elements<uint32_t>(random_key_)[2];
  SetInput(random_key_input_, random_key_);
}

void Session::Begin() {
  for (OutputSlot& output : outputs_) output.Reset();
  if (!IsHost(device_)) HandOverInputs();
  if (!state_plan_->slots.empty())
    inputs = state_.Start(inputs_, symbols_, program_->GetGraph().symbols);
}

void Session::Finish() {
  try {
    queues_.Target().Finish();
  } catch (const Suspension&) {
    suspended_ = Suspended::kAtEnd;
    throw;
  } catch (...) {
    Abandon();
    throw;
  }
  state_.Commit();
  ReleaseMemoryIfRunsStaySmall();
}

void Session::ReleaseMemory() {
  // Memory follows the runs only with dynamic shapes, or with bytecode that has no graph.
  if (!WhyDynamic(program_->GetGraph()).empty() || program_->GetGraph().main.results.empty()) {
    engine_ = engine_->Clone(*program_, queues_);
  }
  for (OutputSlot& output : outputs_) output.ReleaseMemory();
  api_.TrimPools(device_);
  largest_run_ = small_runs_ = 0;
}

void Session::ReleaseMemoryIfRunsStaySmall() {
  constexpr uint64_t kWorthReleasing = 32 << 20;
  int64_t bytes = 0;
  for (const NDArray& input : inputs_) bytes += static_cast<int64_t>(input.ByteSize());
  for (const OutputSlot& output : outputs_) bytes += output.Bytes();
  largest_run_ = std::max(largest_run_, bytes);
  small_runs_ = bytes * 4 < largest_run_ ? small_runs_ + 1 : 0;
  if (small_runs_ != patience_) return;
  const MemoryReport held = Memory();
  if (held.TotalBytes() - held.weight_bytes < kWorthReleasing) return;
  // An app whose large runs keep coming back should not keep paying for fresh memory.
  patience_ = std::min<int64_t>(patience_ * 2, 1024);
  ReleaseMemory();
}

MemoryReport Session::Memory() const {
  MemoryReport report = engine_ != nullptr ? engine_->Memory() : MemoryReport{};
  report.weight_bytes += program_->WeightBytes();
  report.scratch_bytes += queues_.ExternalBytes();
  report.io_bytes += io_bytes_;
  return report;
}

Buffer Session::ReserveOutput(size_t index, std::span<const int64_t> shape) {
  if (index >= outputs_.size()) {
    const std::vector<std::string>& names = program_->GetGraph().output_names;
    const size_t first_state = names.size() - state_plan_->slots.size();
    if (index >= first_state) return state_.ReserveOutput(index - first_state, shape);
    if (shape.size() != 2 || shape[1] != 0) Fail(ErrorCode::kInvalidModel, "a rank holds data");
    const std::string_view name = std::string_view(names[index]).substr(kRankPrefix.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (names[i] == name) outputs_[i].SetRank(shape[0]);
    }
    return {};
  }
  OutputSlot& output = outputs_[index];
  const NDArray& bound = output.Bound();
  const auto is_overwritten = [&](const NDArray& input) {
    const bool is_updated_in_place = &input - inputs_.data() == program_->TiedInput(index) &&
                                     BufferOf(input) == BufferOf(bound) &&
                                     std::ranges::equal(input.Shape(), shape);
    return !is_updated_in_place && NDArrayAccess::Overlap(input, bound);
  };
  // Kernels may read an output too: as a later node's input, or to finish it in a second pass.
  const bool is_staged = bound.Defined() && (NDArrayAccess::OriginOf(bound).is_write_only ||
                                             std::ranges::any_of(inputs_, is_overwritten));
  const NDArray& array = output.Reserve(shape, is_staged);
  if (output.Bytes() == 0) return {};
  Lend(ByteRange(array->data, device_, array->byte_offset, output.Bytes()), Access::kWrite);
  return BufferOf(array);
}

const Value& Session::InputValue(int index) const {
  const Graph& graph = program_->GetGraph();
  return graph[graph.main.parameters[index]];
}

bool Session::HoldsDefault(int index) const {
  return AreOneArray(inputs_[index], program_->Defaults()[index]);
}

const NDArray& Session::OwnInput(int index, const NDArray& like) {
  NDArray& own = own_inputs_[index];
  if (own.Defined() && own.Shape() == like.Shape() && SameDataType(own.DType(), like.DType()))
    return own;
  const TensorInfo& info = signature_.Input(index);
  try {
    NDArray& store = input_stores_[index];
    const size_t old_bytes = store.Defined() ? store.ByteSize() : 0;
    // Beside a state, an input such as a mask grows with every step.
    const bool may_view = !state_plan_->slots.empty() && IsDynamic(info) &&
                          !(store.Defined() && NDArrayAccess::Overlap(store, like));
    const DLDataType dtype = info.is_typed ? info.dtype : like.DType();
    if (!may_view || like.ByteSize() > old_bytes || !store.Defined()) {
      const size_t bytes = like.ByteSize() * (may_view ? 2 : 1);
      if (bytes > old_bytes) queues_.Budget().Require(bytes - old_bytes);
      const Value& value = InputValue(index);
      store = NDArray::Empty(may_view ? Extents{2 * ElementCount(like.Shape())} : like.Shape(),
                             dtype, value.device, NameOf(value.format.scope));
      io_bytes_ += uint64_t{store.ByteSize()} - old_bytes;
    }
    own = may_view ? store.CreateView(like.Shape(), dtype) : store;
    return own;
  } catch (const std::exception&) {
    RethrowWithContext(fmt::format("input {}", Quoted(info.name)));
  }
}

void Session::CheckBindable(std::string_view role, const TensorInfo& info, const Value& value,
                            const NDArray& array) const {
  if (!SameDevice(array.Device(), value.device)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} {}: the array is on device {} but the {} is on {}, so it cannot be bound without a "
         "copy",
         role, Quoted(info.name), DeviceName(array.Device()),
         SameDevice(value.device, device_) ? "executor" : "weight", DeviceName(value.device));
  }
  if (const MemoryScope scope = ParseMemoryScope(array.Scope()); IsTexture(scope)) {
    if (scope != value.format.scope) {
      Fail(ErrorCode::kInvalidArgument, "{} {}: the array is in scope {}, but a binding needs {}",
           role, Quoted(info.name), array.Scope(), NameOf(value.format.scope));
    }
    if (!NDArrayAccess::IsView(array)) return;
    Fail(ErrorCode::kInvalidArgument, "{} {}: a view of a texture cannot be bound", role,
         Quoted(info.name));
  }
  const auto alignment =
      static_cast<uint64_t>(std::max(SizeOf(info.dtype), program_->BindingAlignment()));
  const uint64_t address =
      array->byte_offset + (IsHost(device_) ? reinterpret_cast<uintptr_t>(array->data) : 0);
  if (array.ByteSize() == 0 || address % alignment == 0) return;
  const std::string_view compiler = program_->GetGraph().foreign_needs.compiler;
  if (alignment == Program::kNoOffset) {
    Fail(ErrorCode::kInvalidArgument,
         "{} {}: the array lies at byte offset {}, but {}'s OpenCL kernels take whole buffers",
         role, Quoted(info.name), address, compiler);
  }
  Fail(ErrorCode::kInvalidArgument,
       "{} {}: the array is {} bytes off the alignment of {} bytes that {} needs", role,
       Quoted(info.name), address % alignment, alignment,
       compiler.empty() ? DeviceName(device_) : fmt::format("{}'s code", compiler));
}

void Session::HandOverInputs() {
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    if (feeds_[i].Defined()) {
      CopyTensor(feeds_[i].Tensor(), inputs_[i].Tensor(), queues_.Target().Stream());
    } else if (!IsTexture(InputValue(i).format.scope) && !HoldsDefault(i)) {
      Lend(inputs_[i].Tensor(), Access::kRead);
    }
  }
}

// Checked for each run, because swapping two bindings passes through a state in which they overlap.
void Session::CheckOutputsApart() {
  const auto bound = [&](size_t index) -> const NDArray& { return outputs_[index].Bound(); };
  bound_outputs_.clear();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (bound(i).Defined() && bound(i).ByteSize() > 0) bound_outputs_.push_back(i);
  }
  // In the order of their places, if any two arrays overlap then two neighbours do.
  const auto place = [&](size_t index) { return NDArrayAccess::PlaceOf(bound(index)); };
  std::sort(bound_outputs_.begin(), bound_outputs_.end(),
            [&](size_t a, size_t b) { return place(a) < place(b); });
  for (size_t i = 1; i < bound_outputs_.size(); ++i) {
    const auto [first, second] = std::minmax(bound_outputs_[i - 1], bound_outputs_[i]);
    if (!NDArrayAccess::Overlap(bound(first), bound(second))) continue;
    Fail(ErrorCode::kInvalidArgument, "the arrays bound to outputs {} and {} overlap",
         Quoted(signature_.Outputs()[first].name), Quoted(signature_.Outputs()[second].name));
  }
}

void Session::Lend(const DLTensor& tensor, Access access) {
  if (IsHost(tensor.device) || ByteSizeOf(tensor) == 0) return;
  api_.AcquireForDevice(tensor, access, queues_.Target().Stream());
  loans_.push_back({tensor, access});
}

void Session::ReturnLoans() {
  while (!loans_.empty()) {
    const Loan loan = loans_.back();
    loans_.pop_back();
    api_.ReleaseToHost(loan.tensor, loan.access, queues_.Target().Stream());
  }
}

// Leaves nothing in flight after a failure. Further errors would only hide the first.
void Session::Abandon() noexcept {
  while (!loans_.empty()) {
    try {
      ReturnLoans();
    } catch (...) {
    }
  }
  queues_.Target().Abandon();
  for (OutputSlot& output : outputs_) output.Reset();
}

}  // namespace tensorrt
