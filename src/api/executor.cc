#include <tensorrt/executor.h>

#include <exception>

#include "api/executor_impl.h"
#include "api/prepare.h"
#include "runtime/tracers.h"

namespace tensorrt {

Executor::Executor(const Model& model, const ExecutorOptions& options)
    : Executor(Model(model), options) {}

Executor::Executor(Model&& model, const ExecutorOptions& options)
    : impl_(Guarded("preparing the model", [&] {
        PreparedModel prepared = PrepareModel(std::move(model), options);
        return std::make_shared<Impl>(std::move(prepared.session), prepared.facts);
      })) {}

Executor::Executor(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

Executor::Impl& Executor::Idle() const {
  if (impl_ == nullptr) Fail(ErrorCode::kInvalidArgument, "the executor has been moved from");
  impl_->runner.WaitUntilIdle();
  return *impl_;
}

Executor Executor::Clone() const {
  return Guarded("cloning the executor", [this] {
    const Impl& impl = Idle();
    return Executor(std::make_shared<Impl>(impl.session->Clone(), impl.facts));
  });
}

const std::vector<TensorInfo>& Executor::Inputs() const {
  return Idle().session->GetSignature().Inputs();
}

const std::vector<TensorInfo>& Executor::Outputs() const {
  return Idle().session->GetSignature().Outputs();
}

DLDevice Executor::Device() const { return Idle().session->Device(); }
ExecutorKind Executor::Kind() const { return Idle().facts.kind; }

void Executor::SetInput(int index, const NDArray& value) {
  Guarded("setting an input", [&] { Idle().session->SetInput(index, value); });
}

void Executor::SetInput(std::string_view name, const NDArray& value) {
  SetInput(Idle().session->GetSignature().InputIndex(name), value);
}

void Executor::SetInputZeroCopy(int index, const NDArray& array) {
  Idle().session->SetInputZeroCopy(index, array);
}

void Executor::SetInputZeroCopy(std::string_view name, const NDArray& array) {
  SetInputZeroCopy(Idle().session->GetSignature().InputIndex(name), array);
}

void Executor::SetOutputZeroCopy(int index, const NDArray& array) {
  Idle().session->SetOutputZeroCopy(index, array);
}

void Executor::SetOutputZeroCopy(std::string_view name, const NDArray& array) {
  SetOutputZeroCopy(Idle().session->GetSignature().OutputIndex(name), array);
}

NDArray Executor::GetInput(int index) {
  return Guarded("getting an input", [&] { return Idle().session->GetInput(index); });
}

NDArray Executor::GetInput(std::string_view name) {
  return GetInput(Idle().session->GetSignature().InputIndex(name));
}

NDArray Executor::GetOutput(int index) const {
  return Guarded("getting an output", [&] { return Idle().session->GetOutput(index); });
}

NDArray Executor::GetOutput(std::string_view name) const {
  return GetOutput(Idle().session->GetSignature().OutputIndex(name));
}

void Executor::LoadParams(const std::map<std::string, NDArray>& weights) {
  Session& session = *Idle().session;
  Guarded("loading weights", [&] { session.SwitchTo(session.GetProgram().WithWeights(weights)); });
}

void Executor::ShareParams(const Executor& other) {
  Session& session = *Idle().session;
  if (impl_->facts.is_imported_code) {
    Fail(ErrorCode::kUnsupported, "executors of a Relay VM executable share weights through Clone");
  }
  const Program& theirs = other.Idle().session->GetProgram();
  Guarded("sharing weights", [&] { session.SwitchTo(session.GetProgram().WithWeightsOf(theirs)); });
}

int64_t Executor::StateLength() const { return Idle().session->GetState().Length(); }

void Executor::ResetState() { Idle().session->GetState().Reset(); }

void Executor::TruncateState(int64_t length) {
  Guarded("cutting the state", [&] { Idle().session->GetState().Truncate(length); });
}

std::map<std::string, NDArray> Executor::SaveState() const {
  return Guarded("saving the state", [&] { return Idle().session->GetState().Save(); });
}

void Executor::RestoreState(const std::map<std::string, NDArray>& saved) {
  Guarded("restoring the state", [&] { Idle().session->GetState().Restore(saved); });
}

void Executor::Run() {
  Idle().cancelled = false;
  impl_->Run(nullptr);
}

Completion Executor::RunAsync() {
  Idle().cancelled = false;
  return Guarded("starting a run", [impl = impl_.get()] {
    impl->runner.Prepare();
    const bool can_wait =
        impl->facts.kind != ExecutorKind::kGraph || IsHost(impl->session->Device());
    if (can_wait && !impl->session->SharesQueueWithApp()) {
      return impl->runner.Start([impl] { impl->Run(nullptr); });
    }
    // Queued here, the work starts sooner, and precedes whatever the app queues next.
    try {
      Guarded("run", [impl] { impl->session->Start(impl->cancelled); });
    } catch (const Error&) {
      return impl->runner.Start(
          [error = std::current_exception()] { std::rethrow_exception(error); });
    }
    return impl->runner.Start([impl] { impl->session->Finish(); });
  });
}

void Executor::Cancel() {
  if (impl_ != nullptr) impl_->cancelled = true;
}

std::vector<NodePlacement> Executor::Placement() const {
  return Idle().session->GetEngine().Placement();
}

MemoryReport Executor::Memory() const { return Idle().session->Memory(); }

void Executor::ReleaseMemory() {
  Guarded("releasing memory", [&] { Idle().session->ReleaseMemory(); });
}

std::vector<std::string> Executor::Notes() const {
  const ModelFacts& facts = Idle().facts;
  if (facts.plan_binaries == 0 || IsHost(Device())) return {};
  if (!facts.allows_binaries) {
    return {fmt::format(
        "the plan's {} program binaries are native code, which is not allowed, so the programs are "
        "rebuilt from source",
        facts.plan_binaries)};
  }
  if (ProgramsCompiled() == 0) return {};
  return {fmt::format(
      "{} programs were rebuilt from source: the plan has no binaries of them that this device and "
      "driver take",
      ProgramsCompiled())};
}

int Executor::ProgramsCompiled() const {
  return Idle().session->GetProgram().Target().ProgramsCompiled();
}

std::string Executor::Disassemble() const { return Idle().session->GetEngine().Disassemble(); }

std::vector<KernelTiming> Executor::Profile() {
  Idle().cancelled = false;
  ProfilingTracer tracer;
  impl_->Run(&tracer);
  return std::move(tracer.timings);
}

void Executor::RunObserved(const Observer& observer) {
  Idle().cancelled = false;
  ObservingTracer tracer(impl_->session->GetProgram(), observer);
  impl_->Run(&tracer);
}

}  // namespace tensorrt
