"""Generator: a language model that continues sequences of token ids."""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import Path, set_options, to_device, to_path, to_whole
from ._errors import CancelledError
from ._executor import Option
from ._model import Model


class Generator:
    """Runs a decoder from ONNX Runtime GenAI's builder or from Optimum, one text at a time."""

    def __init__(
        self,
        model: Path | Model,
        device: str = "cpu",
        *,
        context: int = 0,
        chunk: int = 512,
        **options: Option,
    ) -> None:
        """model: a model, its file or its folder. Beside a file, it reads genai_config.json.
        context: the most tokens of a prompt and its continuation; 0 takes up to 4096.
        chunk: a prompt runs so many tokens at a time, which bounds its memory.
        options: any of the library's executor options, and for a path its load options.
        """
        load, executor = _native.LoadOptions(), _native.ExecutorOptions(None)
        if not isinstance(model, Model):
            set_options(load, {name: options.pop(name) for name in options.keys() & load.forms()})
        set_options(executor, {"device": to_device(device), **options})
        sizes = to_whole(context, "the context"), to_whole(chunk, "a chunk")
        if isinstance(model, Model):
            # The native generator only borrows these.
            self._kernels = model._call and model._call["kernels"]
            self._native = _native.Generator.create(model._model, executor, *sizes)
        else:
            self._native = _native.Generator.open(to_path(model), load, executor, *sizes)
        self._lock = threading.Lock()
        self._text = object()

    @property
    def context(self) -> int:
        return self._native.context()

    @property
    def logits(self) -> NDArray[np.float32]:
        """The model's scores for the token that was last chosen, before any penalty."""
        with self._lock:
            return np.frombuffer(self._native.logits(), np.float32)

    def generate(
        self,
        prompt: Iterable[int],
        *,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        repetition_penalty: float | None = None,
        seed: int | None = None,
        stop_tokens: Iterable[int] | None = None,
    ) -> Iterator[int]:
        """Gives the new tokens as they come. What is None is as the model's files ask.

        A temperature of 0 takes the likeliest token. A stop token ends the text, and is not given.
        What the prompt shares with the start of the last text is not computed again.
        """
        with self._lock:
            sampling = self._native.default_sampling()
            counts = {"max_new_tokens": max_new_tokens, "top_k": top_k, "seed": seed}
            reals = {
                "temperature": temperature,
                "top_p": top_p,
                "repetition_penalty": repetition_penalty,
            }
            for name, count in counts.items():
                if count is not None:
                    setattr(sampling, name, to_whole(count, name))
            for name, real in reals.items():
                if real is not None:
                    setattr(sampling, name, float(real))
            if stop_tokens is not None:
                sampling.stop_tokens = [operator.index(token) for token in stop_tokens]
            self._native.start([operator.index(token) for token in prompt], sampling)
            text = self._text = object()

        def next_token() -> int | None:
            with self._lock:
                if self._text is not text:
                    raise CancelledError("the generator has gone on to another text")
                return self._native.next()

        return iter(next_token, None)

    def cancel(self) -> None:
        """Makes the text in progress raise CancelledError. Any thread may call it."""
        self._native.cancel()

    def reset(self) -> None:
        """Forgets the last text, so that the next prompt is computed whole."""
        with self._lock:
            self._text = object()
            self._native.reset()
