// What every DeviceAPI must do, in every memory scope that it serves.

#include <algorithm>
#include <cstring>
#include <thread>

#include "device/device_fixture.h"
#include "support/errors.h"

namespace tensorrt::test {
namespace {

class Conformance : public DeviceTest {
 protected:
  void Copy(DLTensor from, DLTensor to, StreamHandle stream = nullptr) const {
    api_->CopyDataFromTo(&from, &to, stream);
  }
};

DLTensor HostTensor(std::vector<float>& values, std::vector<int64_t>& shape,
                    int64_t* strides = nullptr, uint64_t first = 0) {
  return {values.data(), kCpu,    static_cast<int>(shape.size()), kFloat,
          shape.data(),  strides, first * sizeof(float)};
}

TEST_P(Conformance, DescribesItself) {
  const DeviceAttributes attributes = api_->GetAttributes(device_);
  EXPECT_NE(attributes.name, "");
  EXPECT_GT(attributes.compute_units, 0);
  EXPECT_GT(attributes.max_allocation_bytes, 0);
}

TEST_P(Conformance, CopiesBetweenEveryPairOfPlaces) {
  const std::vector<float> values = Ramp(2 * 3 * 5 * 7 * 4);
  for (const Place& from : Places()) {
    for (const Place& to : Places()) {
      const NDArray target = to.Empty({2, 3, 5, 7, 4});
      Write(from.Empty({2, 3, 5, 7, 4}), values).CopyTo(target);
      EXPECT_EQ(Read(target), values) << from.Name() << " to " << to.Name();
      EXPECT_EQ(target.Scope(), to.scope);
    }
  }
}

TEST_P(Conformance, CopiesHonourByteOffsetsOnBothSides) {
  // In every texture scope this shape has five rows of six texels, or 24 floats.
  const struct { int64_t from, to, count; } kCases[] = {{24, 72, 48}, {28, 104, 12}, {116, 0, 4}};
  for (const Place& from : Places()) {
    for (const Place& to : Places()) {
      for (const auto& [first, target_first, count] : kCases) {
        const NDArray source = Write(from.Empty({5, 6, 4}), Ramp(120));
        const NDArray target = Write(to.Empty({5, 6, 4}), Ramp(120, 1000));
        source.CreateView({count}, kFloat, 4 * first)
            .CopyTo(target.CreateView({count}, kFloat, 4 * target_first));

        std::vector<float> expected = Ramp(120, 1000);
        std::iota(&expected[target_first], &expected[target_first] + count, first);
        EXPECT_EQ(Read(target), expected) << from.Name() << " to " << to.Name() << ", " << first;
      }
    }
  }
}

TEST_P(Conformance, CopiesBetweenOverlappingViews) {
  for (const Place& place : Places()) {
    const NDArray array = Write(place.Empty({5, 6, 4}), Ramp(120));
    array.CreateView({72}, kFloat).CopyTo(array.CreateView({72}, kFloat, 24 * 4));
    array.CopyTo(array);
    std::vector<float> expected = Ramp(120);
    std::iota(&expected[24], &expected[96], 0);
    EXPECT_EQ(Read(array), expected) << place.Name();
  }
}

TEST_P(Conformance, CopiesStridedHostTensors) {
  // Channels first on the host, channels last on the device, with the rows upside down.
  std::vector<int64_t> shape = {2, 3, 4};
  int64_t strides[] = {-3, 1, 6};
  std::vector<float> planar = Ramp(24);
  std::vector<float> interleaved;
  for (int i = 0; i < 24; ++i)
    interleaved.push_back(planar[3 - 3 * (i / 12) + i / 4 % 3 + i % 4 * 6]);

  StreamHandle own_stream = api_->CreateStream(device_);
  for (StreamHandle stream : {StreamHandle{}, own_stream}) {
    for (const Place& place : Places()) {
      const NDArray array = place.Empty(shape);
      std::vector<float> back(24);
      Copy(HostTensor(planar, shape, strides, 3), array.Tensor(), stream);
      Copy(array.Tensor(), HostTensor(back, shape, strides, 3), stream);
      api_->StreamSync(device_, stream);
      EXPECT_EQ(Read(array), interleaved) << place.Name();
      EXPECT_EQ(back, planar) << place.Name();
    }
  }
  api_->FreeStream(device_, own_stream);
}

TEST_P(Conformance, AStreamKeepsItsCopiesInOrder) {
  std::vector<int64_t> shape = {64, 64, 4};
  std::vector<float> values = Ramp(64 * 64 * 4);
  std::vector<float> back(values.size());
  std::vector<NDArray> chain;
  for (const Place& place : Places()) {
    // Recycled memory might hold the right values already.
    chain.emplace_back(place.Empty(shape)).CopyFromBytes(back.data(), back.size() * sizeof(float));
  }

  StreamHandle stream = api_->CreateStream(device_);
  DLTensor previous = HostTensor(values, shape);
  for (const NDArray& array : chain)
    Copy(std::exchange(previous, array.Tensor()), array.Tensor(), stream);
  Copy(previous, HostTensor(back, shape), stream);
  api_->StreamSync(device_, stream);
  api_->FreeStream(device_, stream);
  EXPECT_EQ(back, values);
}

TEST_P(Conformance, TexturesKeepTheBitsOfEveryDataType) {
  if (!HasTextures()) {
    EXPECT_THROW(NDArray::Empty({1, 1, 4}, kFloat, device_, "global.texture"), Error);
    return;
  }
  for (const char* name :
       {"float32", "float16", "int8", "int16", "int32", "uint8", "uint16", "uint32"}) {
    for (const Place& place : TexturePlaces()) {
      const NDArray texture = place.Empty({2, 3, 5, 4}, ParseDataType(name));
      std::vector<uint8_t> bytes(texture.ByteSize());
      std::iota(bytes.begin(), bytes.end(), uint8_t{0});
      texture.CopyFromBytes(bytes.data(), bytes.size());
      std::vector<uint8_t> back(bytes.size());
      texture.CopyTo(device_, "texture").CopyTo(device_).CopyToBytes(back.data(), back.size());
      EXPECT_EQ(back, bytes) << name << " in " << place.scope;
    }
  }
}

TEST_P(Conformance, TexturesRefuseWhatTheyCannotDo) {
  if (!HasTextures()) GTEST_SKIP() << "the device has no textures";
  const Place place{device_, "global.texture"};
  const int64_t too_wide = api_->GetAttributes(device_).max_texture_width + 1;
  EXPECT_ERROR(place.Empty({2, 2, 4}, {kDLFloat, 64, 1}), kUnsupported, "float64");
  EXPECT_ERROR(place.Empty({2, 2, 3}), kInvalidArgument, "last extent is 4");
  EXPECT_ERROR(place.Empty({2, 4}), kInvalidArgument, "rank 3");
  EXPECT_ERROR(place.Empty({1, too_wide, 4}), kLimitExceeded, std::to_string(too_wide));

  const NDArray texture = place.Empty({5, 6, 4});
  EXPECT_ERROR(texture.GetNativePtr(), kUnsupported, "native pointer");
  EXPECT_ERROR(api_->GetNativePtr(device_, texture->data), kUnsupported, "texture");
  EXPECT_ERROR(texture.ToDLPack(), kUnsupported, "DLPack");
  EXPECT_ERROR(texture.CreateView({36}, kFloat), kInvalidArgument, "whole rows");

  std::vector<int64_t> shape = {8};
  std::vector<float> values(8);
  DLTensor across_rows = texture.Tensor();
  across_rows.ndim = 1;
  across_rows.shape = shape.data();
  across_rows.byte_offset = 20 * sizeof(float);
  EXPECT_ERROR(Copy(HostTensor(values, shape), across_rows), kInvalidArgument, "whole rows");
}

TEST_P(Conformance, EmptyArraysAllocateAndCopy) {
  for (const Place& from : Places()) {
    for (const Place& to : Places()) {
      const NDArray target = to.Empty({3, 0, 4});
      from.Empty({0, 3, 4}).CopyTo(target);
      EXPECT_EQ(Read(target).size(), 0);
    }
  }
}

TEST_P(Conformance, RefusesBadRequestsAndStaysUsable) {
  const Place place{device_};
  EXPECT_ERROR(NDArray::Empty({4}, kFloat, device_, "local"), kInvalidArgument, "local");
  EXPECT_THROW(place.Empty({-1}), Error);
  EXPECT_THROW(place.Empty({int64_t{1} << 40, int64_t{1} << 40}), Error);
  EXPECT_THROW(api_->AllocDataSpace(device_, SIZE_MAX), Error);

  const NDArray array = Write(place.Empty({4}), Ramp(4));
  EXPECT_ERROR(Copy(array.Tensor(), place.Empty({5}).Tensor()), kInvalidArgument, "20");
  EXPECT_ERROR(api_->CopyDataFromTo(nullptr, nullptr), kInvalidArgument, "null");
  if (!IsCpu()) {
    DLTensor past_the_end = array.Tensor();
    past_the_end.byte_offset = 4;
    EXPECT_ERROR(Copy(array.Tensor(), past_the_end), kInvalidArgument, "does not fit");
    int not_a_stream = 0;
    EXPECT_ERROR(api_->StreamSync(device_, &not_a_stream), kInvalidArgument, "stream");
  }
  EXPECT_EQ(Read(array), Ramp(4));
}

TEST_P(Conformance, CountsLiveMemory) {
  api_->TrimPools(device_);
  const DeviceMemoryStats before = api_->GetMemoryStats(device_);
  void* data = api_->AllocDataSpace(device_, 4096);
  void* workspace = api_->AllocWorkspace(device_, 1024);
  const DeviceMemoryStats during = api_->GetMemoryStats(device_);
  EXPECT_EQ(during.live_bytes, before.live_bytes + 5120);
  EXPECT_EQ(during.allocations, before.allocations + 2);
  EXPECT_GE(during.peak_bytes, during.live_bytes);

  api_->FreeDataSpace(device_, data);
  api_->FreeWorkspace(device_, workspace);
  api_->TrimPools(device_);
  EXPECT_EQ(api_->GetMemoryStats(device_).live_bytes, before.live_bytes);
  EXPECT_EQ(api_->GetMemoryStats(device_).pooled_bytes, 0);
}

TEST_P(Conformance, ReadOnlyArraysAndTheirViewsRefuseWrites) {
  const NDArray array = Write(Place{device_}.Empty({8}), Ramp(8));
  const NDArray view = array.AsReadOnly().CreateView({8}, array.DType());
  EXPECT_FALSE(array.IsReadOnly());
  EXPECT_ERROR(Write(view, Ramp(8, 1)), kInvalidArgument, "read-only");
  EXPECT_ERROR(array.CopyTo(view), kInvalidArgument, "read-only");
  EXPECT_ERROR(view.ToDLPack(), kUnsupported, "read-only");
  EXPECT_EQ(Read(view), Ramp(8));
  EXPECT_FALSE(view.CopyTo(device_).IsReadOnly());
}

TEST_P(Conformance, DLPackGivesAnEmptyArrayNoAddress) {
  const NDArray empty = NDArray::FromDLPack(Place{device_}.Empty({0, 3}).ToDLPack());
  EXPECT_EQ(empty->data, nullptr);
  EXPECT_EQ(empty.CopyTo(device_).Shape(), empty.Shape());
}

TEST_P(Conformance, RefusesElementsThatDLPackWouldPack) {
  EXPECT_ERROR(NDArray::Empty({8}, {kDLInt, 4, 1}, device_), kUnsupported, "whole bytes");
  EXPECT_EQ(NDArray::Empty({8}, {kDLInt, 4, 2}, device_).ByteSize(), 8);
  EXPECT_EQ(NDArray::Empty({8}, {kDLUInt, 1, 1}, device_).ByteSize(), 8);
}

TEST_P(Conformance, DLPackSharesMemoryUntilTheLastOwnerGoes) {
  const uint64_t live_before = api_->GetMemoryStats(device_).live_bytes;
  DLManagedTensor* exported = Write(Place{device_}.Empty({8}), Ramp(8)).ToDLPack();
  void* data = exported->dl_tensor.data;
  NDArray imported = NDArray::FromDLPack(exported);
  EXPECT_EQ(imported->data, data);
  EXPECT_EQ(Read(imported), Ramp(8));
  imported = {};
  EXPECT_EQ(api_->GetMemoryStats(device_).live_bytes, live_before);
}

TEST_P(Conformance, ThreadsShareOneSourceArray) {
  const NDArray source = Write(Places().back().Empty({16, 16, 4}), Ramp(1024));
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      StreamHandle stream = api_->CreateStream(device_);
      for (int round = 0; round < 20; ++round) {
        const NDArray target = Write(Place{device_}.Empty({1024}), Ramp(1024, 1));
        Copy(source.Tensor(), target.Tensor(), stream);
        api_->StreamSync(device_, stream);
        EXPECT_TRUE(Read(target) == Ramp(1024) && Read(source) == Ramp(1024));
      }
      api_->FreeStream(device_, stream);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TENSORRT_TEST_ON_EVERY_DEVICE(Conformance);

class NativePointer : public Conformance {
 protected:
  void SetUp() override {
    Conformance::SetUp();
    if (IsSkipped() || HasNativePointers()) return;
    EXPECT_ERROR(Place{device_}.Empty({1}).GetNativePtr(), kUnsupported,
                 GetParam() == "webgpu" ? "not visible" : "HOST_PTR");
    GTEST_SKIP() << "the host cannot see this device's memory";
  }

  static float* Floats(const NDArray& array) { return static_cast<float*>(array.GetNativePtr()); }

  static std::vector<float> Seen(const float* pointer, size_t count) {
    return {pointer, pointer + count};
  }
};

TEST_P(NativePointer, ShowsWhatTheArrayAlreadyHolds) {
  const NDArray array = Write(Place{device_}.Empty({32}), Ramp(32));
  EXPECT_EQ(Seen(Floats(array), 32), Ramp(32));
  EXPECT_EQ(Floats(array.CreateView({16}, kFloat, 64)), Floats(array) + 16);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Floats(array)) % 64, 0);
}

TEST_P(NativePointer, StaysTheSameAndInStepWithCopies) {
  const NDArray array = Place{device_}.Empty({4, 4, 4});
  float* pointer = Floats(array);
  StreamHandle own_stream = api_->CreateStream(device_);
  float frame = 0;
  for (StreamHandle stream : {StreamHandle{}, own_stream}) {
    for (const Place& place : Places()) {
      const NDArray other = place.Empty({4, 4, 4});
      std::iota(pointer, pointer + 64, ++frame);
      Copy(array.Tensor(), other.Tensor(), stream);
      api_->StreamSync(device_, stream);
      EXPECT_EQ(Read(other), Ramp(64, frame)) << place.Name();

      Copy(Write(other, Ramp(64, -frame)).Tensor(), array.Tensor(), stream);
      api_->StreamSync(device_, stream);
      EXPECT_EQ(Seen(pointer, 64), Ramp(64, -frame)) << place.Name();
      EXPECT_EQ(Floats(array), pointer);
    }
  }
  api_->FreeStream(device_, own_stream);
}

TEST_P(NativePointer, APartialWriteKeepsTheHostsOtherWrites) {
  const NDArray array = Place{device_}.Empty({32});
  float* pointer = Floats(array);
  std::iota(pointer, pointer + 32, 0);
  Write(Place{device_}.Empty({8}), Ramp(8, 100)).CopyTo(array.CreateView({8}, kFloat, 8 * 4));
  std::vector<float> expected = Ramp(32);
  std::iota(&expected[8], &expected[16], 100);
  EXPECT_EQ(Seen(pointer, 32), expected);
}

TEST_P(NativePointer, NestedAcquiresKeepTheDevicesNewerData) {
  const NDArray array = Place{device_}.Empty({32});
  float* pointer = Floats(array);
  std::iota(pointer, pointer + 32, 0);
  const NDArray middle = array.CreateView({8}, kFloat, 8 * 4);
  std::vector<float> expected = Ramp(32);
  std::iota(&expected[8], &expected[16], 100);

  api_->AcquireForDevice(middle.Tensor(), Access::kWrite, nullptr);
  Write(middle, Ramp(8, 100));
  EXPECT_EQ(Read(array), expected);
  api_->ReleaseToHost(middle.Tensor(), Access::kWrite, nullptr);
  api_->StreamSync(device_);
  EXPECT_EQ(Seen(pointer, 32), expected);
}

TEST_P(NativePointer, RecycledMemoryStartsAfresh) {
  for (float round = 0; round < 4; ++round) {
    const NDArray array = Write(Place{device_}.Empty({32}), Ramp(32, round));
    EXPECT_EQ(Read(array.CopyTo(device_)), Ramp(32, round));
    EXPECT_EQ(Seen(Floats(array), 32), Ramp(32, round));
  }
}

TENSORRT_TEST_ON_EVERY_DEVICE(NativePointer);

}  // namespace
}  // namespace tensorrt::test
