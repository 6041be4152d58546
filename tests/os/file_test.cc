#include "base/file.h"

#include <gtest/gtest.h>
#include <tensorrt/tensor_file.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "os/file.h"
#include "os/path.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace tensorrt::test {
namespace {

namespace fs = std::filesystem;

constexpr bool kOnWindows = os::kSystem == os::System::kWindows;

std::string_view TextOf(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.Bytes().data()), file.Bytes().size()};
}

TEST(Files, HaveNamesInAnyScript) {
  const ScratchFolder folder;
  ASSERT_TRUE(os::MakeFolder(folder.PathOf("модель 模型")));
  const std::string name = "модель 模型/نموذج🙂.bin";
  const std::string path = folder.Write(name, "content");
  EXPECT_EQ(folder.Read(name), "content");
  EXPECT_TRUE(IdentifyFile(path).path.ends_with(name));
  EXPECT_TRUE(fs::exists(os::ToPath(folder.Path()) / u8"модель 模型" / u8"نموذج🙂.bin"));
  EXPECT_EQ(os::ToText(os::ToPath(name)), name);
  EXPECT_ERROR(InputFile(folder.PathOf("ない")), kNotFound, "ない");
}

TEST(Files, HavePathsLongerThan260Characters) {
  const ScratchFolder folder;
  std::string name;
  for (const char letter : {'a', 'b', 'c'}) {
    name += std::string(100, letter) + "/";
    ASSERT_TRUE(os::MakeFolder(folder.PathOf(name)));
  }
  const std::string path = folder.Write(name + "file", "content");
  EXPECT_EQ(folder.Read(name + "file"), "content");
  EXPECT_TRUE(os::RealPath(path).ends_with(name + "file"));
  EXPECT_TRUE(os::Remove(path));
}

TEST(Files, AreReplacedWholeOrNotAtAll) {
  const ScratchFolder folder;
  const std::string path = folder.Write("file", "old");
  AtomicFileWriter(path).Write("abandoned", 9);
  AtomicFileWriter writer(path);
  writer.Write("newer", 5);
  writer.Close();
  EXPECT_EQ(folder.Read("file"), "old");
  const FileIdentity old = IdentifyFile(path);
  writer.Commit();
  EXPECT_EQ(folder.Read("file"), "newer");
  EXPECT_FALSE(old.IsAt(path));
  EXPECT_EQ(std::distance(fs::directory_iterator(os::ToPath(folder.Path())), {}), 1);
}

TEST(Files, KeepTheirContentWhileTheyAreMapped) {
  const ScratchFolder folder;
  const MappedFile old(folder.Write("file", "old"));
  bool is_replaced = true;
  try {
    folder.Write("file", "newer");
  } catch (const Error& error) {
    // Not every file system of Windows can replace a file that is in use.
    EXPECT_TRUE(kOnWindows && error.Code() == ErrorCode::kIo) << error.what();
    is_replaced = false;
  }
  old.Evict(old.Bytes());
  EXPECT_EQ(TextOf(old), "old");
  EXPECT_EQ(folder.Read("file"), is_replaced ? "newer" : "old");
}

TEST(Files, AreReadPastTwoAndFourGigabytes) {
  for (const uint64_t offset : {(uint64_t{1} << 31) + 12, (uint64_t{1} << 32) + 12}) {
    const ScratchFolder folder;
    const std::string path = folder.PathOf("sparse.bin");
    std::ofstream(os::ToPath(path), std::ios::binary).seekp(offset) << "tail";

    const InputFile file(path);
    EXPECT_EQ(file.Size(), offset + 4);
    std::string text(4, '\0');
    file.Read(offset, text.data(), text.size());
    EXPECT_EQ(text, "tail");
    // qemu-user 7.2 cuts the offset of a 32-bit program's mapping to 32 bits.
    if (offset <= SIZE_MAX) {
      EXPECT_EQ(TextOf(MappedFile(file.Descriptor(), offset, 4)), "tail");
    }

    folder.Write("tensor-cache.json", fmt::format(R"({{"records": [{{
        "dataPath": "sparse.bin", "format": "raw-shard", "nbytes": {}, "records": [{{"name": "w",
        "shape": [4], "dtype": "uint8", "format": "raw", "nbytes": 4, "byteOffset": {}}}]}}]}})",
                                                  offset + 4, offset));
    text = "none";
    LoadWeights(folder.Path()).at("w").CopyToBytes(text.data(), text.size());
    EXPECT_EQ(text, "tail");
    if (sizeof(size_t) == 4 && offset > UINT32_MAX) {
      EXPECT_ERROR(MappedFile{path}, kLimitExceeded, "larger than the address space");
    }
  }
}

TEST(Paths, StayBelowAFolderUnlessTheyClimbOrStartElsewhere) {
  for (const char* path : {"a", "a/b", "./a", "a..", "..a/b"})
    EXPECT_TRUE(StaysBelow(path)) << path;
  for (const char* path : {"/a", "..", "../a", "a/..", "a/../../b"}) {
    EXPECT_FALSE(StaysBelow(path)) << path;
  }
  EXPECT_FALSE(StaysBelow({"a\0b", 3}));
  for (const char* path : {R"(\a)", R"(..\a)", R"(a\..\..\b)", "C:a", "C:/a", R"(\\host\a)"}) {
    EXPECT_EQ(StaysBelow(path), !kOnWindows) << path;
  }
}

TEST(Paths, NameTheirFolder) {
  EXPECT_EQ(FolderOf("a"), "");
  EXPECT_EQ(FolderOf("/a/b"), "/a/");
  EXPECT_EQ(FolderOf(R"(C:\a\b)"), kOnWindows ? R"(C:\a\)" : "");
}

}  // namespace
}  // namespace tensorrt::test
