"""Exports the models that the tests and benchmarks use, each as DIR/NAME.onnx.

Names are those in RECIPES, any torchvision classifier, or one of these followed by "_int8".
Trained weights come from Hugging Face; torchvision models, and all models under --seeded,
get seeded weights and need no network.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import image_networks
import numpy as np
import torch


@dataclass(frozen=True)
class Settings:
    seeded: bool = False
    torchscript: bool = False  # PyTorch's older exporter.
    batch: int = 1


@dataclass
class Recipe:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: list[str]
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)
    old: bool = False  # Only the older exporter can write it.


class Adapter(torch.nn.Module):
    """Gives a model the flat tensor signature that ONNX needs."""

    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def calibrate(model: torch.nn.Module, size: int) -> None:
    """Keeps the signal alive under random weights, so that the output depends on the input."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            # Small gains keep deep random networks from amplifying rounding errors.
            torch.nn.init.uniform_(layer.weight, 0.2, 0.5)
            torch.nn.init.normal_(layer.bias, 0.1, 0.1)
        if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            torch.nn.init.normal_(layer.weight, std=0.02)
    with torch.no_grad():
        model.train()(torch.randn(4, 3, size, size) * torch.rand(4, 3, 1, 1) * 2)


def classifier(model: torch.nn.Module, settings: Settings, trained: bool, size: int) -> Recipe:
    if not trained:
        calibrate(model, size)
    return Recipe(model, {"image": torch.randn(settings.batch, 3, size, size)}, ["logits"])


def timm_classifier(name: str, settings: Settings) -> Recipe:
    import timm

    trained = not settings.seeded
    return classifier(timm.create_model(name, pretrained=trained), settings, trained, 224)


def torchvision_classifier(name: str, settings: Settings) -> Recipe:
    import torchvision

    # Its fused kernel has no ONNX form.
    torch.backends.mha.set_fastpath_enabled(False)
    size = 299 if name == "inception_v3" else 224
    return classifier(torchvision.models.get_model(name), settings, False, size)


def torchvision_detector(name: str, size: int, **options: float) -> Recipe:
    import torchvision

    model = torchvision.models.get_model(name, weights_backbone=None, **options)
    calibrate(model.backbone, size)
    adapter = Adapter(model, lambda m, image: tuple(m(list(image))[0].values()))
    return Recipe(adapter, {"image": torch.randn(1, 3, size, size)}, ["boxes", "a", "b"], old=True)


def transformer(kind: str, name: str, settings: Settings, **config: int) -> Any:
    import transformers

    model_class = getattr(transformers, kind)
    if settings.seeded:
        return model_class(model_class.config_class(**config))
    return model_class.from_pretrained(name)


def text_encoder(name: str, settings: Settings, **sizes: int) -> Recipe:
    model = transformer("BertModel", name, settings, **sizes)
    ids = torch.randint(1000, 9000, (2, 16))
    mask = (torch.arange(16) < torch.tensor([[16], [9]])).long()
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": torch.zeros_like(ids)}
    adapter = Adapter(model, lambda m, *x: m(**dict(zip(inputs, x, strict=True)))[0])
    axes = {name: {0: "batch", 1: "sequence"} for name in inputs}
    return Recipe(adapter, inputs, ["last_hidden_state"], axes)


def minilm(settings: Settings) -> Recipe:
    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    return text_encoder("sentence-transformers/all-MiniLM-L6-v2", settings, **sizes)


def vit(settings: Settings) -> Recipe:
    model = transformer("ViTForImageClassification", "google/vit-base-patch16-224", settings)
    inputs = {"image": torch.randn(2, 3, 224, 224)}
    adapter = Adapter(model, lambda m, image: m(image).logits)
    return Recipe(adapter, inputs, ["logits"], {"image": {0: "batch"}})


def whisper_encoder(settings: Settings) -> Recipe:
    model = transformer("WhisperModel", "openai/whisper-tiny", settings).encoder
    inputs = {"features": torch.randn(2, 80, 3000)}
    adapter = Adapter(model, lambda m, features: m(features)[0])
    return Recipe(adapter, inputs, ["last_hidden_state"], {"features": {0: "batch"}})


def decode_step(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
    from transformers import DynamicCache

    cache = DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    logits = model(ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
    return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def distilgpt2(settings: Settings) -> Recipe:
    model = transformer("GPT2LMHeadModel", "distilbert/distilgpt2", settings, n_layer=6)
    state = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    inputs = {
        "input_ids": torch.randint(0, 9000, (2, 3)),
        "attention_mask": torch.ones(2, 8, dtype=torch.int64),
        **{f"past.{name}": torch.randn(2, 12, 5, 64) for name in state},
    }
    axes = {name: {0: "batch", 2: "past"} for name in inputs}
    axes |= {"input_ids": {0: "batch", 1: "sequence"}, "attention_mask": {0: "batch", 1: "total"}}
    outputs = ["logits", *(f"present.{name}" for name in state)]
    return Recipe(Adapter(model, decode_step), inputs, outputs, axes)


RECIPES: dict[str, Callable[[Settings], Recipe]] = {
    "resnet18": lambda settings: timm_classifier("resnet18.a1_in1k", settings),
    "resnet50": lambda settings: timm_classifier("resnet50.a1_in1k", settings),
    "ssdlite": lambda _: torchvision_detector("ssdlite320_mobilenet_v3_large", 320),
    "faster_rcnn": lambda _: torchvision_detector(
        "fasterrcnn_mobilenet_v3_large_320_fpn", 320, box_score_thresh=0.011
    ),
    "minilm": minilm,
    "bert": lambda settings: text_encoder("google-bert/bert-base-uncased", settings),
    "unet": lambda settings: classifier(image_networks.UNet(), settings, True, 512),
    "detector": lambda settings: classifier(image_networks.Detector(), settings, False, 640),
    "vit": vit,
    "whisper_encoder": whisper_encoder,
    "distilgpt2": distilgpt2,
}


def write(recipe: Recipe, path: Path, settings: Settings) -> None:
    options: dict[str, Any] = {"dynamo": not (settings.torchscript or recipe.old)}
    if not options["dynamo"]:
        options |= {"opset_version": 17, "dynamic_axes": recipe.dynamic_axes}
    else:
        options |= {"external_data": False, "verbose": False}
        if recipe.dynamic_axes:
            options["dynamic_shapes"] = (tuple(recipe.dynamic_axes[n] for n in recipe.inputs),)
    with torch.no_grad():
        torch.onnx.export(
            recipe.module.eval(),
            tuple(recipe.inputs.values()),
            path,
            input_names=list(recipe.inputs),
            output_names=recipe.outputs,
            **options,
        )


def quantize(source: Path, path: Path) -> None:
    """Static QDQ for image models and dynamic quantisation for text, as ONNX Runtime advises."""
    import onnx
    from onnxruntime import quantization

    model = onnx.load(source)
    del model.graph.value_info[:]  # The quantiser trips over shapes that it changes itself.
    first = model.graph.input[0]
    if first.name != "image":
        quantization.quantize_dynamic(model, path)
        return
    shape = [dim.dim_value or 1 for dim in first.type.tensor_type.shape.dim]
    random = np.random.default_rng(0)
    samples = iter({"image": random.standard_normal(shape, np.float32)} for _ in range(2))

    class Samples(quantization.CalibrationDataReader):
        def get_next(self) -> Any:
            return next(samples, None)

    uint8 = quantization.QuantType.QUInt8
    quantization.quantize_static(model, path, Samples(), per_channel=True, activation_type=uint8)


def export(name: str, folder: Path, settings: Settings) -> Path:
    """Returns the model's file, which is made unless it exists."""
    suffix = "_torchscript" if settings.torchscript else ""
    suffix += f"_batch{settings.batch}" if settings.batch != 1 else ""
    path = folder / f"{name}{suffix}.onnx"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / path.name
        if name.endswith("_int8"):
            quantize(export(name.removesuffix("_int8"), folder, settings), draft)
        elif name == "minilm" and not settings.seeded and not settings.torchscript:
            from huggingface_hub import hf_hub_download

            shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), draft)
        elif name in RECIPES:
            write(RECIPES[name](settings), draft, settings)
        else:
            write(torchvision_classifier(name, settings), draft, settings)
        draft.rename(path)
    return path


def write_labels(folder: Path) -> Path:
    """ImageNet's class names, one to a line."""
    from timm.data import ImageNetInfo

    path = folder / "labels.txt"
    path.write_text("".join(f"{name}\n" for name in ImageNetInfo().label_descriptions()))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--output-dir", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seeded", action="store_true", help="download no weights")
    parser.add_argument("--torchscript", action="store_true", help="use the older exporter")
    parser.add_argument("--batch", type=int, default=1, help="of the image classifiers")
    parser.add_argument("--labels", action="store_true", help="also write ImageNet's labels.txt")
    args = parser.parse_args()
    for name in args.names:
        print(export(name, args.output_dir, Settings(args.seeded, args.torchscript, args.batch)))
    if args.labels:
        print(write_labels(args.output_dir))


if __name__ == "__main__":
    main()
