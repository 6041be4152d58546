#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// What tests need of the operating system, and the library does not.

namespace tensorrt::test {

/// A null `value` removes the environment variable.
void SetVariable(const char* name, const char* value);

/// Runs a line of the shell in `folder`, and returns its exit status. Words are quoted with '.
/// `variables` are of the form NAME=value.
int RunInShell(const std::string& folder, const std::string& line,
               const std::vector<std::string>& variables = {});

/// Of this process.
int64_t LiveThreads();
int64_t OpenDescriptors();
double ProcessorSeconds();

/// Memory that ends where a page starts that can be neither read nor written.
std::shared_ptr<void> BeforeGuardPage(size_t bytes);

/// Leaves the calling thread, or on Windows its process, only one processor during the call.
void OnOneProcessor(void (*work)());

}  // namespace tensorrt::test
