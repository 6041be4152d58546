#pragma once

#include <tensorrt/options.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "backend/backend.h"
#include "graph/graph.h"
#include "onnx/tensor.h"

namespace tensorrt::onnx {

/// Integer and bool tensors of up to this many elements are followed element by element.
inline constexpr int64_t kMaxTracked = 64;

/// In the type of a sequence: an extent that differs between its tensors.
inline constexpr int64_t kVaries = -1;

/// How to compute a value that depends on constants alone.
struct Recipe {
  Op op;
  Tensors inputs;
  Tensors outputs;
  int64_t work = 0;  ///< The bytes that it and the recipes it waits for touch.
};

/// All that lowering knows about a value. It enters the graph only when a node reads it.
struct Facts {
  Emitter* emitter = nullptr;
  TensorType type{};
  std::string_view name{};
  ValueId id = kNoValue;
  NDArray data{};                  ///< Of a constant.
  const Recipe* recipe = nullptr;  ///< Of a constant that nobody has needed to see yet.
  std::optional<Dims> values{};    ///< The elements, if they follow from dimensions.
  int32_t weight = -1;             ///< As in `Value`.
  int narrow_bits = 0;             ///< As in `ElementType`.

  Tensor swapped_from{};   ///< The tensor that gives this one when its axes 1 and 2 of 4 swap.
  Tensor repeated_from{};  ///< The tensor of the same rank that gives this one by broadcasting.

  bool is_sequence = false;
  bool is_optional = false;        ///< Held as a sequence of at most one tensor.
  std::optional<Tensors> items{};  ///< Of a sequence that is the same list in every run.

  bool IsConstant() const { return data.Defined() || recipe != nullptr; }
};

/// Thrown by `Emitter::Decide`. The node is then lowered again for each answer: see onnx/forks.h.
struct Undecided {
  Dim condition;
};

/// What lowering has found out inside a block.
struct Knowledge {
  Dims truths{};
  std::vector<std::pair<Tensor, Dims>> bound{};
  Dims extents{};
};

/// Appends primitives to a graph, and works out at once those that only do arithmetic on shapes.
class Emitter {
 public:
  using Watcher = FunctionRef<void(const Call&)>;

  /// `watch` sees each primitive.
  Emitter(Graph& graph, const Limits& limits, const Backend& folder, Watcher watch)
      : graph_(graph), limits_(limits), folder_(folder), watch_(watch), block_(&graph.main) {}

  Tensor Constant(NDArray data);
  Tensor Number(const Arg& value, DType dtype);
  Tensor Full(const Dims& shape, const Arg& value, DType dtype);
  Tensor Reals(std::span<const float> values);
  Tensor Integers(const Dims& values);
  Tensor Integers(Dims values, TensorType type);
  Tensor Iota(const Dim& count, DType dtype = DType::kInt64);

  /// Any primitive but the control ones. Absent inputs are left out.
  Tensor Emit(Op op, const Tensors& inputs);
  Tensors EmitAll(Op op, const Tensors& inputs);

  /// A node whose output types the caller states.
  void EmitStated(Op op, const Tensors& inputs, const Tensors& outputs,
                  std::vector<Block> blocks = {});

  /// A value that the caller goes on to describe.
  Tensor Declare(TensorType type);

  /// Gives a declared value its place in the graph, as an output or a parameter.
  ValueId Define(Tensor tensor);

  /// The value for a node to read, emitting what it takes to make it real.
  ValueId Use(Tensor tensor);

  /// The data of a tensor that `IsConstant`.
  const NDArray& Fold(Tensor tensor);

  /// The elements of a small integer tensor, if no run has to compute them.
  std::optional<Dims> Known(Tensor tensor);

  /// The elements of an integer tensor, which a run reads back if they are not known.
  Dims Bind(Tensor tensor);

  /// Replaces the extents that are computed from data by plain symbols, so that expressions stay
  /// short. A negative one fails the run.
  Dims Settle(Dims extents);

  /// The same tensor, with a plain symbol for each extent or known element that is a long formula.
  Tensor Shortened(Tensor tensor);

  /// Fails now if `condition` is 0, or else in a run in which it is.
  void Require(const Dim& condition, std::string_view complaint);

  /// Whether `condition`, which is 1 or 0, holds here. For what settles a rank: 1 is the usual
  /// answer, and stands if lowering cannot follow both.
  bool Decide(const Dim& condition);

  /// The answer, if it has been decided.
  std::optional<bool> Decided(const Dim& condition) const;

  Dim NewExtent(std::string name = {});

  /// Remembers that an expression is some tensor's extent, which its bounds may not show.
  void NoteExtent(const Dim& extent);
  bool IsNonNegative(const Dim& dim) const;

  /// Runs `fill` with `block` as the place for new nodes.
  void Inside(Block& block, FunctionRef<void()> fill);

  /// The same for a block that is filled in several goes.
  void Resume(Block& block, Knowledge& knowledge, FunctionRef<void()> fill);

  /// Moves the nodes of such a block here.
  void Adopt(Block block, const Knowledge& knowledge);

  /// Symbols from this one on may not outlive the current block.
  int32_t FirstInnerSymbol() const { return std::min(block_start_, SymbolCount()); }

  /// uint32 [3], as `kRandomKeyName` describes, and a number that no earlier call has given.
  std::pair<Tensor, int64_t> NewRandomStream();

  /// The counters of the loops around this place.
  Tensors loop_counters;

  /// Lists the texts that an output's numbers stand for, or the numbers that a classifier gives.
  void SetLabels(std::span<const std::string_view> texts);
  void SetLabels(std::span<const int64_t> numbers);
  bool HasTextLabels() const { return has_text_labels_; }

  /// Lists a constant among the graph's weights, which an executor may replace.
  Tensor AsWeight(Tensor constant, std::string_view name);

  /// Notes that the graph depends on a constant's values, and not only on its place.
  void NoteFolded(Tensor constant);

  /// Names the nodes and values that follow. Returns the previous name.
  std::string_view SetNodeName(std::string_view name) { return std::exchange(node_name_, name); }
  void SetName(Tensor tensor, std::string_view name);

  /// Counts one step of lowering against `Limits::max_nodes`.
  void CountStep();
  void CheckRank(size_t rank) const;
  int64_t Steps() const { return steps_; }
  int32_t SymbolCount() const { return static_cast<int32_t>(graph_.symbols.size()); }
  const Limits& Bounds() const { return limits_; }
  const Backend& Folder() const { return folder_; }

 private:
  Tensor Materialize(Tensor symbolic);
  void Learn(const Knowledge& knowledge);
  Dim AssumeLength(Tensor list);
  void Cook(const Recipe& recipe);
  void BindSymbols(std::vector<Symbol> symbols, Tensor values);

  Graph& graph_;
  const Limits& limits_;
  const Backend& folder_;
  Watcher watch_;
  Block* block_;
  int32_t block_start_ = INT32_MAX;  ///< The first symbol that was made inside it.
  std::string_view node_name_;
  std::deque<Facts> facts_;
  std::deque<Recipe> recipes_;
  Tensors bound_;  ///< By `Bind`; their symbols hold only until the end of the block.
  Dims extents_;
  Dims truths_;
  Tensor random_key_;
  int64_t random_streams_ = 0;
  bool has_text_labels_ = false;
  int64_t steps_ = 0;
  uint64_t folded_bytes_ = 0;
};

/// Whether it depends on a symbol that a run reads from a tensor's elements.
bool DependsOnData(const Dim& dim);

/// Whether it has a symbol from `first` on.
bool HasSymbolFrom(const Dim& dim, int32_t first);

/// Whether its elements are few enough to follow, and of a dtype that shapes use.
bool IsTrackable(const TensorType& type);

/// The elements of the output of `call`, if they follow from what is known about `inputs`.
std::optional<Dims> TrackValues(Emitter& emitter, const Call& call, const Tensors& inputs);

}  // namespace tensorrt::onnx
