#pragma once

#include <tensorrt/model.h>
#include <tensorrt/options.h>

#include <string_view>

#include "graph/graph.h"

namespace tensorrt {

/// Makes the float32 [N, 3, H, W] input `name` take uint8 frames instead, as `ImageInput`
/// describes.
void ApplyImageInput(Graph& graph, std::string_view name, const ImageInput& image);

/// As `Model::MapToFrame`.
FrameMapping MappingOfImageInput(const Graph& graph, const std::string& name, int64_t width,
                                 int64_t height);

}  // namespace tensorrt
