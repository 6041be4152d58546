"""Exports Whisper into a folder, as encoder.onnx and decoder.onnx with its tokenizer.

Usage: get_model.py FOLDER [MODEL], where MODEL is on Hugging Face; by default openai/whisper-tiny.
"""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import conv1d, gelu, pad, scaled_dot_product_attention


def heads(attention: Any, name: str, x: Tensor) -> Tensor:
    projected: Tensor = getattr(attention, f"{name}_proj")(x)
    return projected.reshape(1, -1, attention.num_heads, attention.head_dim).transpose(1, 2)


def attend(attention: Any, x: Tensor, keys: Tensor, values: Tensor) -> Any:
    attended = scaled_dot_product_attention(heads(attention, "q", x), keys, values)
    return attention.out_proj(attended.transpose(1, 2).flatten(2))


class Encoder(torch.nn.Module):
    """From 30 seconds at 16 kHz to the keys and values that each decoder layer attends to."""

    def __init__(self, whisper: Any, mel_filters: Tensor) -> None:
        super().__init__()
        self.whisper, self.mel_filters = whisper, mel_filters
        angles = torch.outer(torch.arange(201.0), torch.arange(400.0)) % 400 * (torch.pi / 200)
        self.fourier = torch.cat([angles.cos(), angles.sin()])[:, None] * torch.hann_window(400)

    def forward(self, samples: Tensor) -> list[Tensor]:
        padded = pad(samples[None, None], (200, 199), "reflect")
        real, imaginary = conv1d(padded, self.fourier, stride=160).split(201, 1)
        levels = (self.mel_filters @ (real**2 + imaginary**2)).clamp(min=1e-10).log10()
        x = self.whisper.encoder(levels.maximum(levels.max() - 8) / 4 + 1).last_hidden_state
        layers = self.whisper.decoder.layers
        return [heads(layer.encoder_attn, part, x) for layer in layers for part in "kv"]


class Decoder(torch.nn.Module):
    """One step: from a token and the caches to logits and the longer caches."""

    def __init__(self, whisper: Any) -> None:
        super().__init__()
        self.decoder = whisper.decoder

    def forward(self, token: Tensor, audio: list[Tensor], past: list[Tensor]) -> list[Tensor]:
        x = self.decoder.embed_tokens(token) + self.decoder.embed_positions.weight[past[0].shape[2]]
        present: list[Tensor] = []
        for index, layer in enumerate(self.decoder.layers):
            normed = layer.self_attn_layer_norm(x)
            for part in "kv":
                fresh = heads(layer.self_attn, part, normed)
                present.append(torch.cat([past[len(present)], fresh], 2))
            x = x + attend(layer.self_attn, normed, *present[-2:])
            normed = layer.encoder_attn_layer_norm(x)
            x = x + attend(layer.encoder_attn, normed, *audio[2 * index : 2 * index + 2])
            x = x + layer.fc2(gelu(layer.fc1(layer.final_layer_norm(x))))
        return [self.decoder.layer_norm(x) @ self.decoder.embed_tokens.weight.T, *present]


def export(folder: Path, name: str = "openai/whisper-tiny") -> None:
    hub: Any = transformers
    whisper = hub.WhisperModel.from_pretrained(name, dtype=torch.float32).eval()
    mel_filters = hub.WhisperFeatureExtractor.from_pretrained(name).mel_filters
    hub.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    hub.GenerationConfig.from_pretrained(name).to_json_file(folder / "generation_config.json")

    caches = range(2 * len(whisper.decoder.layers))
    audio, past, present = ([f"{k}.{i}" for i in caches] for k in ("audio", "past", "present"))
    encoder, silence = Encoder(whisper, torch.tensor(mel_filters.T).float()), torch.zeros(480000)
    with torch.no_grad():
        encoded = encoder(silence)
    torch.onnx.export(
        encoder.eval(),
        (silence,),
        folder / "encoder.onnx",
        input_names=["samples"],
        output_names=audio,
        dynamo=False,
    )
    torch.onnx.export(
        Decoder(whisper).eval(),
        (torch.tensor([[0]]), encoded, [cache[:, :, :2].clone() for cache in encoded]),
        folder / "decoder.onnx",
        input_names=["token", *audio, *past],
        output_names=["logits", *present],
        dynamic_axes={cache: {2: "past"} for cache in past},
        dynamo=False,
    )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    export(Path(sys.argv[1]), *sys.argv[2:])
