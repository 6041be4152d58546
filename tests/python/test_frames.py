"""Camera frames against OpenCV, metadata, and the memory of long-lived executors."""

import cv2
import numpy as np
import onnx
import pytest
import tensor_runtime as rt
from peer import model_of, normal, ours

CONVERSIONS = {
    "rgb": (3, None),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "grey": (1, cv2.COLOR_GRAY2RGB),
    "nv12": (1.5, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1.5, cv2.COLOR_YUV2RGB_NV21),
    "i420": (1.5, cv2.COLOR_YUV2RGB_I420),
}


def frame_and_rgb(format, width, height):
    depth, conversion = CONVERSIONS[format]
    shape = (height, width, depth) if depth > 2 else (int(height * depth), width)
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return frame, frame if conversion is None else cv2.cvtColor(frame, conversion)


def load(type, **image):
    model = model_of(f"({type} x) => ({type} y) {{ y = Identity(x) }}")
    return rt.Model.load(model.SerializeToString(), image_inputs={"x": rt.ImageInput(**image)})


def seen_by(model, frame, **options):
    return rt.Executor(model, strict=True, **options).run({"x": frame[None]})[0].numpy()[0]


@pytest.mark.parametrize("format", CONVERSIONS)
def test_frames_of_any_size_are_stretched_as_opencv_does(format, device):
    model = load("float[1,3,48,64]", format=format, fit="stretch")
    for size in [(202, 150), (30, 22), (64, 48)]:
        frame, rgb = frame_and_rgb(format, *size)
        seen = seen_by(model, frame, device=device).transpose(1, 2, 0)
        np.testing.assert_allclose(seen, cv2.resize(rgb, (64, 48)), atol=2)


def test_a_letterbox_has_bars_and_maps_back(device, tmp_path):
    frame, rgb = frame_and_rgb("nv21", 160, 90)
    options = {"fit": "letterbox", "padding": 114, "mean": (1, 2, 3), "scale": (0.5, 0.5, 0.5)}
    load("float[1,64,64,3]", format="nv21", width=160, row_stride=192, **options).save_plan(
        tmp_path / "plan"
    )
    model = rt.Model.load(tmp_path / "plan")
    wanted = np.full((64, 64, 3), 114.0)
    wanted[14:50] = cv2.resize(rgb, (64, 36))
    seen = seen_by(model, np.pad(frame, [(0, 0), (0, 32)]), device=device)
    np.testing.assert_allclose(seen * 2 + [1, 2, 3], wanted, atol=2)
    assert model.map_to_frame("x", 160, 90) == (2.5, 2.5, 0, -35)
    with pytest.raises(rt.InvalidArgumentError, match="no frames of 100 by 90"):
        model.map_to_frame("x", 100, 90)


def test_a_region_is_cropped_for_models_of_one_channel_or_of_bytes(device):
    frame, rgb = frame_and_rgb("bgra", 100, 80)
    region = {"format": "bgra", "fit": "crop", "crop_x": 10, "crop_y": 20, "crop_height": 40}
    wanted = cv2.resize(rgb[20:60, 35:75], (16, 16))
    grey = seen_by(load("float[1,1,16,16]", **region), frame, device=device)[0]
    np.testing.assert_allclose(grey, cv2.cvtColor(wanted, cv2.COLOR_RGB2GRAY), atol=2)
    model = load("uint8[1,16,16,3]", to_bgr=True, **region)
    np.testing.assert_allclose(
        seen_by(model, frame, device=device) * 1.0, wanted[..., ::-1], atol=2
    )
    assert model.map_to_frame("x", 100, 80) == (2.5, 2.5, 35, 20)


def test_frames_that_cannot_be_are_errors():
    with pytest.raises(rt.Error, match="even width"):
        seen_by(load("float[1,3,8,8]", format="nv12", fit="stretch"), np.zeros((10, 8), np.uint8))
    with pytest.raises(rt.Error, match="does not hold the part"):
        seen_by(load("float[1,3,8,8]", fit="crop", crop_width=9), np.zeros((9, 8, 3), np.uint8))
    with pytest.raises(rt.Error, match="does not hold the part"):
        seen_by(load("float[1,3,8,8]", fit="stretch"), np.zeros((0, 8, 3), np.uint8))
    with pytest.raises(rt.InvalidArgumentError, match="give the input's shape"):
        load("float[1,3,H,W]", fit="letterbox")


def test_metadata_is_text_and_survives_a_plan(tmp_path):
    entries = {"character": 'a\n字\n"\0\\', "": "", "names": "{0: 'cat'}"}
    model = model_of("(float[1] x) => (float[1] y) { y = Neg(x) }")
    onnx.helper.set_model_props(model, entries)
    loaded = rt.Model.load(model.SerializeToString())
    loaded.save_plan(tmp_path / "plan")
    assert loaded.metadata == rt.Model.load(tmp_path / "plan").metadata == entries


def held_by(executor):
    report = executor.memory()
    return report.activation_bytes + report.scratch_bytes + report.io_bytes


def test_memory_comes_back_on_request_and_once_runs_stay_small(device):
    model = model_of("(float[N,1024] x) => (float[] y) { s = Softmax(x) y = Softmax<axis=0>(s) }")
    executor = ours(model, device=device)
    large, small = {"x": normal(4096, 1024)}, {"x": normal(4, 1024)}
    for _ in range(2):
        executor.run(large)
    assert held_by(executor) > 40 << 20
    for _ in range(8):
        result = executor.run(small)[0].numpy()
    assert held_by(executor) < 1 << 20
    np.testing.assert_array_equal(executor.run(small)[0].numpy(), result)

    executor.run(large)
    executor.run(small)
    executor.release_memory()
    assert held_by(executor) < 1 << 20
    np.testing.assert_array_equal(executor.get_output(0).numpy(), result)
