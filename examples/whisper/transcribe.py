"""Prints what is said in a WAV file, 30 seconds at a time.

Usage: transcribe.py FOLDER FILE.wav [DEVICE], where get_model.py has written FOLDER.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensor_runtime as rt
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from tokenizers import Tokenizer

RATE = 16000
WINDOW = 30 * RATE
CONTEXT = 448


def read_wav(path: str) -> NDArray[np.float32]:
    rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    mono = samples.mean(1) if samples.ndim == 2 else samples
    return np.asarray(resample_poly(mono, RATE, rate), np.float32)


class Whisper:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.config = json.loads((folder / "generation_config.json").read_bytes())
        self.encoder = rt.Executor(rt.Model.load(folder / "encoder.onnx"), device)
        caches = [(f"present.{i}", f"past.{i}", CONTEXT) for i in range(len(self.encoder.outputs))]
        self.decoder = rt.Executor(rt.Model.load(folder / "decoder.onnx"), device, state=caches)

    def step(self, token: int) -> NDArray[np.float32]:
        return self.decoder.run({"token": np.array([[token]])})[0].numpy().ravel().copy()

    def transcribe(self, samples: NDArray[np.float32]) -> str:
        encoded = self.encoder.run({"samples": np.pad(samples, (0, WINDOW - len(samples)))})
        # What the encoder heard stays on the device.
        for index, array in enumerate(encoded):
            self.decoder.set_input_zero_copy(f"audio.{index}", array)
        self.decoder.reset_state()

        logits = self.step(self.config["decoder_start_token_id"])
        if languages := self.config.get("lang_to_id"):
            self.step(max(languages.values(), key=logits.item))
            self.step(self.config["task_to_id"]["transcribe"])
        logits = self.step(self.config["no_timestamps_token_id"])

        tokens, end = [], self.config["eos_token_id"]
        while self.decoder.state_length < CONTEXT:
            logits[self.config["suppress_tokens"]] = -np.inf
            if (token := int(logits[: end + 1].argmax())) == end:
                break
            tokens.append(token)
            logits = self.step(token)
        return str(self.tokenizer.decode(tokens)).strip()


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    try:
        audio, whisper = read_wav(sys.argv[2]), Whisper(Path(sys.argv[1]), *sys.argv[3:])
    except (OSError, ValueError, rt.Error) as error:
        sys.exit(f"error: {error}")
    for start in range(0, len(audio), WINDOW):
        print(whisper.transcribe(audio[start : start + WINDOW]), flush=True)
