"""Small seeded networks of many kinds, with dynamic axes, as both PyTorch exporters write them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

TEXT = {
    "vocab_size": 200,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
DECODER = TEXT | {"num_key_value_heads": 2, "head_dim": 8, "use_cache": False, "pad_token_id": 0}
PAIR = {"vocab_size": 200, "d_model": 32, "use_cache": False}
SPEECH = TEXT | {"conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 4}


@dataclass
class Architecture:
    make: Callable[[], torch.nn.Module]
    # By name: a shape, in which a name is a dynamic axis. Names that end in "ids" hold tokens.
    inputs: dict[str, tuple[int | str, ...]]
    # The size of each dynamic axis in the export, and then in two runs.
    sizes: dict[str, tuple[int, int, int]]

    def feed(self, turn: int) -> dict[str, torch.Tensor]:
        random = torch.Generator().manual_seed(turn)
        sizes = {"batch": (2, 1, 3)} | self.sizes
        feed = {}
        for name, axes in self.inputs.items():
            shape = [sizes[axis][turn] if isinstance(axis, str) else axis for axis in axes]
            if name.endswith("ids"):
                feed[name] = torch.randint(3, 200, shape, generator=random)
            elif name.endswith("mask"):
                feed[name] = torch.ones(shape, dtype=torch.int64)
                feed[name][1:, -2:] = 0
            else:
                feed[name] = torch.randn(shape, generator=random)
        return feed


class FirstOutput(torch.nn.Module):
    def __init__(self, inner: torch.nn.Module, names: list[str] | None) -> None:
        super().__init__()
        self.inner, self.names = inner, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        named = dict(zip(self.names or [], inputs, strict=False))
        result = self.inner(**named) if named else self.inner(*inputs)
        while not isinstance(result, torch.Tensor):
            result = next(iter(result.values())) if isinstance(result, dict) else result[0]
        return result


class Idioms(torch.nn.Module):
    """Lines of plain PyTorch whose ranks or lengths depend on the run."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.bag = torch.nn.EmbeddingBag(200, 8, mode="mean")
        self.words = torch.nn.Embedding(200, 8)
        self.lstm = torch.nn.LSTM(8, 8, batch_first=True)
        self.head = torch.nn.Linear(8, 1)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.words(ids)
        if self.kind == "squeeze":
            return self.head(self.lstm(x)[0].mean(1, keepdim=True).squeeze()).squeeze()
        if self.kind == "squeeze_axis":
            return self.head(x.squeeze(0).relu()).squeeze(-1)
        if self.kind == "bags":
            return self.bag(ids.flatten(), torch.arange(ids.shape[0]) * ids.shape[1]) + self.bag(
                ids
            )
        if self.kind == "repeat":
            return x[0].repeat_interleave(ids[0] % 3, 0)
        return x.flatten(0, 1)[(ids.flatten() > 50).nonzero().squeeze()]


def idioms(kind: str) -> torch.nn.Module:
    return FirstOutput(Idioms(kind), None)


def from_transformers(kind: str, inputs: Any, sizes: Any, **config: Any) -> Architecture:
    def make() -> torch.nn.Module:
        import transformers

        settings = transformers.AutoConfig.for_model(kind, **config)
        return FirstOutput(transformers.AutoModel.from_config(settings), list(inputs))

    return Architecture(make, inputs, sizes)


def from_timm(name: str, is_resizable: bool = True, size: int = 224, **config: Any) -> Architecture:
    def make() -> torch.nn.Module:
        import timm

        return FirstOutput(timm.create_model(name, num_classes=10, **config), None)

    return with_images(make, is_resizable, size)


def from_torchvision(name: str, **config: Any) -> Architecture:
    def make() -> torch.nn.Module:
        import torchvision

        return FirstOutput(torchvision.models.get_model(name, **config), None)

    return with_images(make, True, 0)


def with_images(make: Any, is_resizable: bool, size: int) -> Architecture:
    if not is_resizable:
        return Architecture(make, {"image": ("batch", 3, size, size)}, {})
    sizes = {"height": (128, 96, 160), "width": (160, 128, 96)}
    return Architecture(make, {"image": ("batch", 3, "height", "width")}, sizes)


TOKENS = {"input_ids": ("batch", "length"), "attention_mask": ("batch", "length")}
text = partial(from_transformers, inputs=TOKENS, sizes={"length": (12, 7, 20)})
translation = partial(
    from_transformers,
    inputs=TOKENS | {"decoder_input_ids": ("batch", "written")},
    sizes={"length": (12, 7, 20), "written": (5, 3, 9)},
)
speech = partial(
    from_transformers,
    inputs={"input_values": ("batch", "samples")},
    sizes={"samples": (4000, 3000, 6400)},
)
vision = partial(from_transformers, inputs={"pixel_values": ("batch", 3, 64, 64)}, sizes={})

IDIOMS = ("squeeze", "squeeze_axis", "bags", "repeat", "nonzero")
DETECTOR = {"weights_backbone": None, "num_classes": 3}
RESIZED = {"min_size": 96, "max_size": 160}

ARCHITECTURES = {
    **{
        kind: Architecture(partial(idioms, kind), {"ids": ("batch", "n")}, {"n": (12, 7, 20)})
        for kind in IDIOMS
    },
    "longformer": text("longformer", **TEXT, attention_window=4),
    "mamba": text("mamba", vocab_size=200, hidden_size=32, num_hidden_layers=1, use_cache=False),
    "xlnet": text("xlnet", vocab_size=200, d_model=32, n_layer=2, n_head=4, d_inner=48),
    "canine": text("canine", **TEXT),
    "nystromformer": text("nystromformer", **TEXT),
    "beit": vision("beit", **TEXT, image_size=64, use_relative_position_bias=True),
    "retinanet": Architecture(
        from_torchvision(
            "retinanet_resnet50_fpn", **DETECTOR, **RESIZED, score_thresh=0.0, detections_per_img=1
        ).make,
        {"image": (1, 3, "height", "width")},
        {"height": (128, 96, 160), "width": (160, 128, 96)},
    ),
    "albert": text("albert", **TEXT, embedding_size=16),
    "deberta_v2": text("deberta-v2", **TEXT, relative_attention=True, pos_att_type=["c2p", "p2c"]),
    "convbert": text("convbert", **TEXT, embedding_size=32),
    "mpnet": text("mpnet", **TEXT),
    "modernbert": text("modernbert", **TEXT, local_attention=8, pad_token_id=0),
    "roformer": text("roformer", **TEXT, embedding_size=32),
    "squeezebert": text("squeezebert", **TEXT, embedding_size=32),
    "fnet": from_transformers(
        "fnet", {"input_ids": ("batch", "length")}, {"length": (12, 7, 20)}, **TEXT
    ),
    "bloom": text("bloom", vocab_size=200, hidden_size=32, n_layer=2, n_head=4, use_cache=False),
    "gpt_neox": text("gpt_neox", **TEXT, use_cache=False),
    "gemma2": text("gemma2", **DECODER, sliding_window=6),
    "qwen3": text("qwen3", **DECODER),
    "phi3": text("phi3", **DECODER),
    "t5": translation("t5", **PAIR, d_kv=8, d_ff=48, num_layers=2, num_heads=4),
    "bart": translation("bart", **PAIR, encoder_layers=1, decoder_layers=1),
    "wav2vec2": speech("wav2vec2", **SPEECH),
    "wavlm": speech("wavlm", **SPEECH),
    "conformer": speech("wav2vec2-conformer", **SPEECH),
    "dinov2": vision("dinov2", **TEXT, image_size=32, patch_size=8),
    "segformer": vision("segformer", depths=[1, 1, 1, 1]),
    "mobilevit": vision("mobilevit", image_size=64, initializer_range=0.15),
    "yolos": vision("yolos", **TEXT, image_size=[96, 128], num_detection_tokens=5),
    "swinv2": vision("swinv2", image_size=64, depths=[2, 1], num_heads=[2, 2], window_size=4),
    "ghostnet": from_timm("ghostnet_050"),
    "edgenext": from_timm("edgenext_xx_small"),
    "efficientvit": from_timm("efficientvit_b0"),
    "tf_efficientnet_lite": from_timm("tf_efficientnet_lite0"),
    "xcit": from_timm("xcit_nano_12_p16_224", depth=2),
    "levit": from_timm("levit_128s", False),
    "coat": from_timm("coat_lite_tiny", False),
    "resnest": from_timm("resnest14d"),
    "lraspp": from_torchvision("lraspp_mobilenet_v3_large", weights_backbone=None),
    "squeezenet": from_torchvision("squeezenet1_1"),
    "googlenet": from_torchvision("googlenet", aux_logits=False, init_weights=False),
}


def export(name: str, folder: Path, dynamo: bool) -> Path:
    path = folder / f"{name}_{'dynamo' if dynamo else 'torchscript'}.onnx"
    if path.exists():
        return path
    architecture = ARCHITECTURES[name]
    torch.manual_seed(0)
    axes = {
        input: {i: axis for i, axis in enumerate(shape) if isinstance(axis, str)}
        for input, shape in architecture.inputs.items()
    }
    open_axes = tuple({i: torch.export.Dim.AUTO for i in each} for each in axes.values())
    options: dict[str, Any] = (
        {"dynamic_shapes": (open_axes,), "external_data": False, "verbose": False}
        if dynamo
        else {"dynamic_axes": axes, "opset_version": 20}
    )
    folder.mkdir(parents=True, exist_ok=True)
    module, inputs = architecture.make().eval(), tuple(architecture.feed(0).values())
    torch.onnx.export(module, inputs, path, input_names=list(axes), dynamo=dynamo, **options)
    return path
