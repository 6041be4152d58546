// The part of NDArray that apps get with DLPack 1, whatever the version installed here.

#include "base/dlpack_versioned.h"

#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL
#endif

#include <gtest/gtest.h>
#include <tensorrt/ndarray.h>

#include "support/errors.h"

namespace tensorrt::test {
namespace {

TEST(VersionedDLPack, KeepsTheDataAndTheReadOnlyFlag) {
  const NDArray array = NDArray::Empty({2, 3}, {kDLFloat, 32, 1});
  for (const NDArray& source : {array, array.AsReadOnly()}) {
    DLManagedTensorVersioned* tensor = source.ToDLPackVersioned();
    EXPECT_EQ(tensor->version.major, kDLPackMajorVersion);
    EXPECT_EQ(tensor->flags, source.IsReadOnly() ? kDLPackReadOnly : 0);
    EXPECT_EQ(tensor->dl_tensor.strides[0], 3);
    const NDArray imported = NDArray::FromDLPack(tensor);
    EXPECT_EQ(imported->data, array->data);
    EXPECT_EQ(imported.IsReadOnly(), source.IsReadOnly());
  }
}

TEST(VersionedDLPack, LeavesAnotherMajorVersionWithTheCaller) {
  DLManagedTensorVersioned* tensor = NDArray::Empty({1}, {kDLFloat, 32, 1}).ToDLPackVersioned();
  ++tensor->version.major;
  EXPECT_ERROR(NDArray::FromDLPack(tensor), kUnsupported, "major version");
  tensor->deleter(tensor);
}

}  // namespace
}  // namespace tensorrt::test
