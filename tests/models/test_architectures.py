import subprocess

import architectures
import numpy as np
import onnxruntime
import pytest

# The exporter fails on these, or writes a file that ONNX Runtime cannot run.
NOT_EXPORTABLE = {
    False: ["fnet", "mamba", "canine"],
    True: ["t5", "conformer", "longformer", "xlnet", "beit", "retinanet"],
}
CASES = [
    (name, dynamo)
    for name in architectures.ARCHITECTURES
    for dynamo in (False, True)
    if name not in NOT_EXPORTABLE[dynamo]
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "dynamo"), CASES)
def test_agrees_at_other_sizes(name, dynamo, pytestconfig, programs, tmp_path, check_error):
    folder = pytestconfig.getoption("models_dir") / "architectures"
    path = architectures.export(name, folder, dynamo)
    peer = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    compared = 0
    for turn in range(3):
        feed = architectures.ARCHITECTURES[name].feed(turn)
        feed = {port.name: feed[port.name].numpy() for port in peer.get_inputs()}
        try:
            wanted = peer.run(None, feed)[0]
        except Exception:
            continue  # The exporter has fixed a size.
        command = [programs / "tensorrt", "run", path, "--output-dir", tmp_path / str(turn)]
        for input, value in feed.items():
            np.save(tmp_path / f"{input}.npy", value)
            command += ["--input", f"{input}={tmp_path / input}.npy"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        check_error(np.load(next((tmp_path / str(turn)).iterdir())), wanted)
        compared += 1
    assert compared > 0
