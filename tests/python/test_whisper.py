"""The Whisper example, on a synthesised voice."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile

EXAMPLE = Path(__file__).parents[2] / "examples/whisper"
WORDS = "Thank you for listening to this story."


def test_a_wav_file_is_transcribed(tmp_path):
    speech = tmp_path / "speech.wav"
    subprocess.run(["espeak-ng", "-s140", "-ven-us", "-w", speech, WORDS], check=True)
    subprocess.run([sys.executable, EXAMPLE / "get_model.py", tmp_path], check=True)
    # As stereo floats, with the same words in a second window.
    rate, samples = wavfile.read(speech)
    twice = np.concatenate([np.pad(samples, (0, 30 * rate - len(samples))), samples])
    wavfile.write(speech, rate, np.stack([twice, twice], 1).astype(np.float32) / 2**15)
    text = subprocess.check_output(
        [sys.executable, EXAMPLE / "transcribe.py", tmp_path, speech], text=True
    )
    assert text.splitlines() == [WORDS] * 2
