#include "passes/fuse/access_pattern.h"

#include <algorithm>
#include <utility>

namespace tensorrt {
namespace {

bool AreContiguous(const Run& outer, const Run& inner) {
  return outer.stride == inner.stride * inner.extent;
}

// Takes `extent` elements from the inner end of `runs`.
std::optional<Runs> TakeAxis(Runs& runs, Dim extent) {
  Runs axis;
  while (extent != 1) {
    if (runs.empty()) return std::nullopt;
    const Run inner = runs.back();
    runs.pop_back();
    if (const std::optional<Dim> rest = ExactQuotient(extent, inner.extent)) {
      axis.insert(axis.begin(), inner);
      extent = *rest;
    } else if (const std::optional<Dim> left = ExactQuotient(inner.extent, extent)) {
      axis.insert(axis.begin(), {extent, inner.stride});
      runs.push_back({*left, inner.stride * extent});
      extent = 1;
    } else if (!runs.empty() && AreContiguous(runs.back(), inner)) {
      runs.back() = {runs.back().extent * inner.extent, inner.stride};
    } else {
      return std::nullopt;
    }
  }
  return axis;
}

Dim ExtentOf(const Runs& runs) {
  Dim extent = 1;
  for (const Run& run : runs) extent = extent * run.extent;
  return extent;
}

}  // namespace

std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  if (a == b) return 1;
  const Dim quotient = FloorDiv(a, b);
  return quotient * b == a ? std::optional(quotient) : std::nullopt;
}

Runs Coalesce(const Runs& runs) {
  Runs joined;
  for (const Run& run : runs) {
    if (!joined.empty() && AreContiguous(joined.back(), run)) {
      joined.back() = {joined.back().extent * run.extent, run.stride};
    } else {
      joined.push_back(run);
    }
  }
  return joined;
}

AccessPattern AccessPattern::RowMajor(const Dims& shape) {
  AccessPattern pattern{.axes = std::vector<Runs>(shape.size())};
  const Dims strides = RowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) pattern.axes[axis].push_back({shape[axis], strides[axis]});
  }
  return pattern;
}

bool AccessPattern::Reshape(const Dims& shape) {
  if (Product(shape) == 0) return false;
  Runs runs;
  for (const Runs& axis : axes) runs.insert(runs.end(), axis.begin(), axis.end());
  axes.assign(shape.size(), {});
  for (size_t axis = shape.size(); axis-- > 0;) {
    std::optional<Runs> taken = TakeAxis(runs, shape[axis]);
    if (!taken) return false;
    axes[axis] = std::move(*taken);
  }
  return runs.empty();
}

bool AccessPattern::Follow(const Op& op) {
  if (const auto* reshape = op.As<op::Reshape>()) return Reshape(reshape->shape);
  if (const auto* transpose = op.As<op::Transpose>()) {
    std::vector<Runs> permuted;
    for (int axis : transpose->perm) permuted.push_back(std::move(axes[axis]));
    axes = std::move(permuted);
    return true;
  }
  const auto* slice = op.As<op::Slice>();
  if (slice == nullptr) return false;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Dim& extent = slice->shape[axis];
    const bool is_whole =
        slice->starts[axis] == 0 && slice->steps[axis] == 1 && extent == ExtentOf(axes[axis]);
    if (is_whole) continue;
    const Runs runs = Coalesce(axes[axis]);
    if (runs.size() > 1) return false;
    const Dim stride = runs.empty() ? 0 : runs[0].stride;
    offset = offset + slice->starts[axis] * stride;
    axes[axis].clear();
    if (extent != 1) axes[axis].push_back({extent, slice->steps[axis] * stride});
  }
  return true;
}

Runs AccessPattern::Flatten() const {
  Runs runs;
  for (const Runs& axis : axes) runs.insert(runs.end(), axis.begin(), axis.end());
  return Coalesce(runs);
}

Runs OrderOf(const Dims& shape, const Op& transpose) {
  AccessPattern pattern = AccessPattern::RowMajor(shape);
  pattern.Follow(transpose);
  return pattern.Flatten();
}

}  // namespace tensorrt
