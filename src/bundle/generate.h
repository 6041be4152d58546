#pragma once

#include <tensorrt/bundle.h>

#include <string>
#include <vector>

#include "bundle/folder.h"
#include "graph/graph.h"

namespace tensorrt::bundle {

struct Bundle {
  std::vector<File> files;
  BundleReport report;
};

/// Throws unless `name` can start the C identifiers of a bundle.
void CheckName(const std::string& name);

/// Throws if the graph has obstacles.
Bundle Generate(Graph graph, const std::string& name);

}  // namespace tensorrt::bundle
