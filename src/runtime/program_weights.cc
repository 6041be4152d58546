// Programs that differ from another in their weights alone.

#include <tensorrt/data_type.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "device/dltensor.h"
#include "runtime/program.h"
#include "runtime/weight_store.h"

namespace tensorrt {
namespace {

// Pages that nothing reads cost nothing.
NDArray Zeros(const TensorType& type) {
  Extents shape = ToExtents(type.shape);
  void* data = std::calloc(ElementCount(shape) + 1, SizeOf(type.dtype));
  if (data == nullptr) throw std::bad_alloc();
  return NDArray::Wrap(
      {data, kHost, type.Rank(), ToDLDataType(type.dtype), shape.data(), nullptr, 0},
      std::shared_ptr<void>(data, std::free));
}

// Packs one input, and no other.
class Repacker final : public WeightPacker {
 public:
  Repacker(size_t input, const Value& constant, DLDevice device, WeightStore& store)
      : input_(input), constant_(constant), device_(device), store_(store) {}

  void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) override {
    if (input != input_) return;
    packed = {store_.Pack(constant_, device_, packing, fill), FormOf(packing), packing.note};
  }

  Weight packed;

 private:
  size_t input_;
  const Value& constant_;
  DLDevice device_;
  WeightStore& store_;
};

// A packing depends on its own constant alone, so zeros stand in for the others, which are gone.
void Repack(const Backend& backend, size_t input, const Value& constant, WeightStore& store,
            PreparedNode& prepared) {
  Call call = prepared.call;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!prepared.weights[i].array.Defined()) continue;
    call.inputs[i].constant = i == input ? constant.constant : Zeros(call.inputs[i].type);
  }
  Weight& weight = prepared.weights[input];
  Repacker packer(input, constant, weight.array.Device(), store);
  std::unique_ptr<Kernel> kernel = backend.Prepare(call, packer);
  // The new values may call for another algorithm or precision.
  if (packer.packed.packing != weight.packing) prepared.kernel = std::move(kernel);
  weight = std::move(packer.packed);
}

size_t FindReplaceable(const Graph& graph, const std::string& name, const NDArray& array) {
  const auto weight = std::find_if(graph.weights.begin(), graph.weights.end(),
                                   [&](const NamedWeight& other) { return other.name == name; });
  if (weight == graph.weights.end()) {
    Fail(ErrorCode::kInvalidArgument, "the model has no weight {}", Quoted(name));
  }
  if (weight->is_folded) {
    Fail(ErrorCode::kUnsupported,
         "weight {} was folded when the model was optimised; give it as LoadOptions::weights",
         Quoted(name));
  }
  if (!array.Defined()) Fail(ErrorCode::kInvalidArgument, "weight {} is undefined", Quoted(name));
  const TensorType given{ToDType(array.DType()), ToDims(array.Shape())};
  if (given != weight->type) {
    Fail(ErrorCode::kInvalidArgument, "weight {} is {}, but the array is {}", Quoted(name),
         ToString(weight->type), ToString(given));
  }
  return weight - graph.weights.begin();
}

bool AreAlike(const Weight& a, const Weight& b) {
  if (!a.array.Defined() || !b.array.Defined()) return a.array.Defined() == b.array.Defined();
  return a.packing == b.packing && a.array.Shape() == b.array.Shape() &&
         SameDataType(a.array.DType(), b.array.DType()) && a.array.Scope() == b.array.Scope() &&
         SameDevice(a.array.Device(), b.array.Device());
}

bool AreAlike(const Operand& a, const Operand& b) {
  return a.present == b.present && a.type == b.type && a.format == b.format;
}

template <typename T>
bool AreAlike(const std::vector<T>& a, const std::vector<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const T& x, const T& y) { return AreAlike(x, y); });
}

[[noreturn]] void RefuseToShare(const std::string& what) {
  Fail(ErrorCode::kInvalidArgument,
       "the executors differ in {}; they need the same model, device, precision and storage", what);
}

}  // namespace

std::shared_ptr<const Program> Program::WithWeights(
    const std::map<std::string, NDArray>& weights) const {
  const Graph& graph = *graph_;
  const auto result = std::make_shared<Program>(*this);
  std::vector<NDArray> fresh(graph.weights.size());
  for (const auto& [name, array] : weights) {
    if (const int input = signature_.FindInput(name); input >= 0) {
      signature_.CheckInput(input, array);
      const Value& value = graph[graph.main.parameters[input]];
      result->SetDefault(input, array.CopyTo(value.device, NameOf(value.format.scope)));
    } else {
      const size_t index = FindReplaceable(graph, name, array);
      fresh[index] = array.CopyTo(kHost);
    }
  }

  WeightStore store;
  for (auto& [node, prepared] : result->nodes_) {
    for (size_t i = 0; i < prepared.weights.size(); ++i) {
      Weight& weight = prepared.weights[i];
      if (!weight.array.Defined()) continue;
      Value constant = graph[node->inputs[i]];
      if (constant.weight < 0 || !fresh[constant.weight].Defined()) continue;
      constant.constant = fresh[constant.weight].CreateView(ToExtents(constant.type.shape),
                                                            ToDLDataType(constant.type.dtype));
      if (weight.packing.empty()) {
        weight.array = store.Place(constant, weight.array.Device());
      } else {
        Repack(IsHost(node->device) ? *host_ : *target_, i, constant, store, prepared);
      }
    }
  }
  return result;
}

std::shared_ptr<const Program> Program::WithWeightsOf(const Program& other) const {
  const auto result = std::make_shared<Program>(*this);
  for (int theirs = 0; theirs < std::ssize(other.defaults_); ++theirs) {
    const NDArray& array = other.defaults_[theirs];
    if (!array.Defined()) continue;
    const std::string& name = other.signature_.Input(theirs).name;
    const int input = signature_.InputIndex(name);
    signature_.CheckInput(input, array);
    const Value& value = (*graph_)[graph_->main.parameters[input]];
    // Where the other has it elsewhere, each kernel's needs come before the saving.
    const bool fits =
        SameDevice(array.Device(), value.device) && array.Scope() == NameOf(value.format.scope);
    if (!fits && !SameDevice(target_->Device(), other.target_->Device())) RefuseToShare("device");
    result->SetDefault(input,
                       fits ? array : array.CopyTo(value.device, NameOf(value.format.scope)));
  }

  const std::vector<const Node*> readers = ReadersOfWeights();
  const std::vector<const Node*> their_readers = other.ReadersOfWeights();
  if (readers.size() != their_readers.size()) RefuseToShare("their nodes");
  for (size_t i = 0; i < readers.size(); ++i) {
    PreparedNode& mine = result->nodes_.at(readers[i]);
    const PreparedNode& theirs = other.Prepared(*their_readers[i]);
    if (readers[i]->name != their_readers[i]->name ||
        !AreAlike(mine.call.inputs, theirs.call.inputs) ||
        !AreAlike(mine.weights, theirs.weights)) {
      RefuseToShare(Mention(*readers[i]));
    }
    mine.weights = theirs.weights;
  }
  return result;
}

void Program::SetDefault(int input, NDArray array) {
  NDArray& held = defaults_[input];
  weight_bytes_ += uint64_t{array.ByteSize()} - (held.Defined() ? held.ByteSize() : 0);
  held = std::move(array);
}

std::vector<const Node*> Program::ReadersOfWeights() const {
  std::vector<const Node*> readers;
  ForEachNode(graph_->main, [&](const Node& node) {
    const std::vector<Weight>& weights = Prepared(node).weights;
    const auto is_constant = [](const Weight& weight) { return weight.array.Defined(); };
    if (std::any_of(weights.begin(), weights.end(), is_constant)) readers.push_back(&node);
  });
  return readers;
}

}  // namespace tensorrt
