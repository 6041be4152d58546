#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tvm/elf_symbols.h"

namespace tensorrt::tvm {

/// A loaded shared library. Each object has variables of its own, even if its file is loaded twice,
/// because generated code keeps our pointers in them.
class SharedObject {
 public:
  /// `file` is the content of `path`, which is then mapped, or else is copied if the path is empty.
  /// This runs the library's initialisers.
  SharedObject(Bytes file, const std::string& path);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  bool Mentions(std::string_view name) const { return symbols_.contains(name); }

  /// Null or empty unless the library itself defines it, so that no name reaches the C library.
  void* FindFunction(std::string_view name) const;
  std::span<std::byte> FindData(std::string_view name) const;

  /// Where the shim forwards to; null for a library that needs no shim.
  void** ShimTargets() const;

 private:
  // The loader knows a library by its name, so a descriptor stays open while it serves as one.
  class Descriptors {
   public:
    Descriptors() = default;
    Descriptors(const Descriptors&) = delete;
    Descriptors& operator=(const Descriptors&) = delete;
    ~Descriptors();

    /// Takes over the result of a call that opens a file, and throws if that failed.
    int Keep(int descriptor);

    /// A path to the file that no loaded library has.
    std::string Name(int descriptor);
    std::string NameCopyOf(Bytes content);

   private:
    std::vector<int> open_;
  };

  bool NeedsShim() const;
  void* Find(std::string_view name, ElfSymbol::Kind kind) const;

  ElfSymbols symbols_;
  Descriptors descriptors_;
  void* handle_ = nullptr;
};

}  // namespace tensorrt::tvm
