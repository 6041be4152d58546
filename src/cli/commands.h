#pragma once

#include "cli/arguments.h"

// Each prints its result to stdout, or throws.

namespace tensorrt::cli {

void Devices(const Arguments& arguments);
void Inspect(const Arguments& arguments);
void Run(const Arguments& arguments);
void Bench(const Arguments& arguments);
void Generate(const Arguments& arguments);
void Serve(const Arguments& arguments);
void Compare(const Arguments& arguments);
void Compile(const Arguments& arguments);
void Bundle(const Arguments& arguments);

}  // namespace tensorrt::cli
