#include <tensorrt/model.h>

#include <optional>

#include "api/model_access.h"
#include "api/plan.h"
#include "api/prepare.h"
#include "base/error.h"
#include "base/file.h"
#include "base/foreign_file.h"
#include "cpu/backend.h"
#include "formats/plan_container.h"
#include "formats/weight_reader.h"
#include "onnx/import.h"
#include "passes/image_input.h"
#include "passes/optimize.h"
#include "runtime/imported_code.h"
#include "runtime/signature.h"
#include "tvm/import.h"
#include "tvm/relay/import.h"

namespace tensorrt {

namespace {

// What a model file comes down to: a graph, or else bytecode.
struct Content {
  Plan plan{};
  std::shared_ptr<const ImportedCode> code{};
};

Content LoadFromTvm([[maybe_unused]] const onnx::Source& source,
                    [[maybe_unused]] const LoadOptions& options) {
#ifdef TENSORRT_USE_TVM
  tvm::Artefact artefact = tvm::OpenArtefact(source.bytes, source.path, options);
  if (!artefact.vm_executable.empty()) {
    return {.code = std::make_shared<tvm::relay::Code>(
                tvm::relay::Import(artefact.vm_executable, artefact.library, options))};
  }
  Graph graph = tvm::Import(std::move(artefact), options);
  for (const auto& [name, image] : options.image_inputs) ApplyImageInput(graph, name, image);
  return {{std::move(graph)}};
#else
  Fail(ErrorCode::kUnsupported,
       "it may be from TVM, but the library was built with USE_TVM off, as it always is outside "
       "Linux and Android");
#endif
}

// Only a plan has a use for the owner: ONNX weights lie unaligned, and are always copied.
Content LoadContent(const onnx::Source& source, const LoadOptions& options,
                    const std::shared_ptr<const void>& owner) {
  if (plan::IsPlan(source.bytes)) return {ReadPlan(source.bytes, {owner, source.file}, options)};
  RejectForeignFile(source.bytes);
  if (tvm::IsArtefact(source.bytes)) return LoadFromTvm(source, options);
  if (!options.library.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "a library is given, but this is no graph from TVM, whose JSON starts with '{{'");
  }
#ifdef TENSORRT_USE_ONNX
  const std::shared_ptr<Backend> folder = cpu::CreateBackend({.threads = 1});
  Graph graph = onnx::Import(source, options, *folder);
  for (const auto& [name, image] : options.image_inputs) ApplyImageInput(graph, name, image);
  Optimize(graph, *folder, options.limits);
  return {{std::move(graph)}};
#else
  Fail(ErrorCode::kUnsupported, "it is no plan, and the library was built with USE_ONNX off");
#endif
}

}  // namespace

struct Model::Impl {
  Impl(Content content, const Limits& new_limits, FileList new_files = {})
      : plan(std::move(content.plan)),
        code(std::move(content.code)),
        signature(code ? code->GetSignature() : Signature::ForApp(plan.graph)),
        limits(new_limits),
        files(std::move(new_files)) {}

  /// `files` is what holds the source.
  static Model Load(onnx::Source source, FileList files, const LoadOptions& options,
                    const std::shared_ptr<const void>& owner) {
    source.files_read = &files;
    source.external_data = options.external_data;
    Content content = LoadContent(source, options, owner);
    if (!options.library.empty()) files.push_back(IdentifyFile(options.library));
    for (FileIdentity& file : weights::FilesOf(options.weights)) files.push_back(std::move(file));
    return Model(
        std::make_shared<const Impl>(std::move(content), options.limits, std::move(files)));
  }

  void RequireNoSource(const std::string& path) const {
    for (const FileIdentity& file : files) {
      if (!file.IsAt(path)) continue;
      Fail(ErrorCode::kInvalidArgument,
           "the model was read from {}, which it would replace; choose another path", Quoted(path));
    }
  }

  Plan plan;
  std::shared_ptr<const ImportedCode> code;
  Signature signature;
  Limits limits;
  FileList files;
};

Model::Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Model Model::Load(const std::string& path, const LoadOptions& options) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    return Impl::Load({file->Bytes(), path, file.get()}, {IdentifyFile(path)}, options,
                      options.map_file ? file : nullptr);
  } catch (const std::exception&) {
    RethrowWithContext("cannot load " + Quoted(path));
  }
}

Model Model::Load(const void* data, size_t bytes, const LoadOptions& options,
                  std::shared_ptr<const void> owner) {
  try {
    if (data == nullptr) Fail(ErrorCode::kInvalidArgument, "the data is null");
    return Impl::Load({{static_cast<const std::byte*>(data), bytes}}, {}, options, owner);
  } catch (const std::exception&) {
    RethrowWithContext("cannot load the model from memory");
  }
}

Model Model::LoadFromDescriptor(int descriptor, uint64_t offset, uint64_t bytes,
                                const LoadOptions& options) {
  try {
    const auto file = std::make_shared<const MappedFile>(descriptor, offset, bytes);
    return Impl::Load({file->Bytes(), {}, file.get()}, {IdentifyFile(descriptor)}, options,
                      options.map_file ? file : nullptr);
  } catch (const std::exception&) {
    RethrowWithContext("cannot load the model from a file descriptor");
  }
}

void Model::SavePlan(const std::string& path) const {
  try {
    const Graph& graph = ModelAccess::GraphOf(*this);
    impl_->RequireNoSource(path);
    WritePlan(path, graph);
  } catch (const std::exception&) {
    RethrowWithContext("cannot save the plan");
  }
}

void Model::SavePlan(const std::string& path, const ExecutorOptions& pack_for) const {
  try {
    const Graph& graph = ModelAccess::GraphOf(*this);
    impl_->RequireNoSource(path);
    const DeviceParts parts = PrepareDeviceParts(*this, pack_for);
    WritePlan(path, graph, parts.packed, parts.cache);
  } catch (const std::exception&) {
    RethrowWithContext("cannot save the plan");
  }
}

const std::vector<TensorInfo>& Model::Inputs() const { return impl_->signature.Inputs(); }
const std::vector<TensorInfo>& Model::Outputs() const { return impl_->signature.Outputs(); }

const std::map<std::string, std::string>& Model::Metadata() const {
  return impl_->plan.graph.metadata;
}

FrameMapping Model::MapToFrame(const std::string& input, int64_t width, int64_t height) const {
  return MappingOfImageInput(impl_->plan.graph, input, width, height);
}

std::vector<std::string> Model::Files() const { return PathsOf(impl_->files); }

Model ModelAccess::FromGraph(Graph graph, const Limits& limits) {
  return Model(std::make_shared<const Model::Impl>(Content{{std::move(graph)}}, limits));
}

const Graph& ModelAccess::GraphOf(const Model& model) {
  const Plan& plan = PlanOf(model);
  plan.weights.pending.CheckAll();
  return plan.graph;
}

const Plan& ModelAccess::PlanOf(const Model& model) {
  if (CodeOf(model) == nullptr) return ImplOf(model).plan;
  Fail(ErrorCode::kUnsupported,
       "a Relay VM executable is bytecode and native code, with no graph; ship it as it is");
}

const ImportedCode* ModelAccess::CodeOf(const Model& model) { return ImplOf(model).code.get(); }

uint64_t ModelAccess::MemoryLimitOf(const Model& model) {
  return ImplOf(model).limits.max_memory_bytes;
}

const Model::Impl& ModelAccess::ImplOf(const Model& model) {
  if (model.impl_ == nullptr) Fail(ErrorCode::kInvalidArgument, "the model has been moved from");
  return *model.impl_;
}

}  // namespace tensorrt
