import gc
import pickle
import weakref

import numpy as np
import pytest
import tensor_runtime as rt
import torch
from numpy.testing import assert_array_equal

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
SCOPES = ["global", "global.texture", "global.texture-weight", "global.texture-nhwc"]


class Foreign:
    """Hides a tensor's class, so that only the DLPack protocol can reach it."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_rank_round_trips(device, dtype):
    for shape in [(), (0, 3), (2, 3)]:
        values = np.arange(1, 1 + int(np.prod(shape))).reshape(shape).astype(dtype)
        array = rt.array(values, device)
        assert (array.shape, array.dtype, array.device) == (shape, dtype, device)
        assert array.nbytes == values.nbytes
        views = [] if device.startswith("webgpu") else [array.native_view()]
        for result in (array.numpy(), *views, np.from_dlpack(array, device="cpu")):
            assert_array_equal(result, values, strict=True)


@pytest.mark.parametrize("scope", SCOPES)
def test_every_scope_round_trips_and_pickles(gpu, scope):
    values = np.arange(96, dtype=np.float32).reshape(1, 2, 3, 4, 4)
    array = rt.empty(values.shape, np.float32, gpu, mem_scope=scope)
    array.copy_from(values)
    restored = pickle.loads(pickle.dumps(array))
    assert (restored.device, restored.mem_scope) == (gpu, scope)
    assert_array_equal(restored.copy_to(gpu).numpy(), values)
    if scope != "global":
        with pytest.raises(rt.UnsupportedError, match="native pointer"):
            array.native_view()
        with pytest.raises(BufferError, match="scope"):
            array.__dlpack__()


def test_copies_take_any_layout():
    values = np.arange(12, dtype=np.int32).reshape(3, 4)
    unaligned = np.frombuffer(b"." + values.tobytes(), np.int32, offset=1)
    repeated = np.broadcast_to(values[0], (2, 4))
    for source in (values.T, values[::-1, ::2], values.astype(">i4"), unaligned, repeated):
        assert_array_equal(rt.array(source).numpy(), source)
    assert_array_equal(rt.array(torch.from_numpy(values).T).numpy(), values.T)
    assert_array_equal(rt.array([[1, 2], [3, 4]]).numpy(), [[1, 2], [3, 4]])


def test_a_native_view_shares_and_keeps_the_memory_but_numpy_copies(visible_device, ramp):
    array = rt.array(ramp, visible_device)
    copied, view = array.numpy(), array.view(2, byte_offset=8).native_view()
    view[:] = 9
    assert_array_equal(array.numpy(), [0, 1, 9, 9])
    assert_array_equal(copied, ramp)
    del array
    gc.collect()
    rt.array(ramp, visible_device)
    assert_array_equal(view, [9, 9])


def test_asarray_shares_only_where_it_can(visible_device, ramp):
    array = rt.array(ramp, visible_device)
    assert np.shares_memory(np.asarray(array), array.native_view()) == (visible_device == "cpu")
    assert not np.shares_memory(np.array(array), array.native_view())
    assert_array_equal(np.asarray(array, np.float64), ramp)
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(array, np.float64, copy=False)


@pytest.mark.parametrize("consume", [np.from_dlpack, torch.from_dlpack])
def test_dlpack_export_shares_a_view(consume, ramp):
    array = rt.array(ramp)
    consume(array.view(2, byte_offset=4))[0] = 7
    torch.from_dlpack(array.__dlpack__())[3] = 8
    np.from_dlpack(array, copy=True)[0] = 9
    assert_array_equal(array.numpy(), [0, 7, 2, 8])


@pytest.mark.parametrize(
    "present", [np.asarray, Foreign, torch.from_numpy, lambda values: values.__dlpack__()]
)
def test_dlpack_import_shares_and_lets_go(present):
    values = np.zeros(4, np.float32)
    array = rt.from_dlpack(present(values))
    array.copy_from([1, 2, 3, 4])
    assert_array_equal(values, [1, 2, 3, 4])
    alive = weakref.ref(values)
    unused_capsule = array.__dlpack__(max_version=(1, 0))
    del values, array
    assert alive() is not None
    del unused_capsule
    assert alive() is None


def test_bfloat16_travels_through_torch_and_widens_for_numpy():
    tensor = torch.tensor([1.5, -2], dtype=torch.bfloat16)
    array = pickle.loads(pickle.dumps(rt.from_dlpack(tensor)))
    assert torch.equal(torch.from_dlpack(array), tensor)
    assert_array_equal(array.numpy(), np.float32([1.5, -2]), strict=True)
    with pytest.raises(rt.UnsupportedError, match="uint16"):
        array.native_view()


@pytest.mark.parametrize("present", [np.asarray, Foreign])
def test_read_only_memory_stays_read_only(present, add_one):
    array = rt.from_dlpack(present(np.frombuffer(bytes(16), np.float32))).view(4)
    assert not array.native_view().flags.writeable
    assert not np.from_dlpack(array).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        array.__dlpack__()
    with pytest.raises(ValueError, match="read-only"):
        array.copy_from([1, 2, 3, 4])
    with pytest.raises(ValueError, match="read-only"):
        rt.Executor(add_one).set_output_zero_copy(0, array)


def test_a_capsule_is_used_once(ramp):
    capsule = ramp.__dlpack__()
    rt.from_dlpack(capsule)
    with pytest.raises(TypeError, match="has not been used"):
        rt.from_dlpack(capsule)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: rt.empty((2, -1)), ValueError, "extent cannot be -1"),
        (lambda: rt.empty(2**70), ValueError, "extent"),
        (lambda: rt.empty((2**40, 2**40)), rt.Error, "overflow"),
        (lambda: rt.empty(2**55), MemoryError, "bytes"),
        (lambda: rt.empty(1.5), TypeError, "integer"),
        (lambda: rt.empty(1, "float3"), ValueError, "float3"),
        (lambda: rt.empty(1, np.complex64), ValueError, "complex64"),
        (lambda: rt.empty(1, device="cuda"), ValueError, "unknown device"),
        (lambda: rt.empty(1, device="opencl:99"), rt.DeviceError, "opencl:99"),
        (lambda: rt.empty(1, mem_scope="local"), ValueError, "scope 'local'"),
        (lambda: rt.empty(2).view(3), ValueError, "exceeds"),
        (lambda: rt.empty((2, 3)).copy_from(rt.empty((3, 2))), ValueError, "shape"),
        (lambda: rt.empty(2).copy_from(np.zeros(2)), ValueError, "float64"),
        (lambda: rt.empty(1, "int8").copy_from([300]), ValueError, "300"),
        (lambda: rt.array(["a"]), TypeError, "numbers"),
        (lambda: rt.from_dlpack([1]), TypeError, "list"),
        (lambda: rt.from_dlpack(np.zeros((2, 3)).T), rt.UnsupportedError, "dense"),
        (lambda: rt.empty(1).__dlpack__(dl_device=(2, 0)), BufferError, "cannot be shared"),
    ],
)
def test_a_wrong_call_names_its_cause(call, error, text):
    with pytest.raises(error, match=text):
        call()
