"""Draws docs/performance.svg from the tables of the CPU and GPU pages.

With --check it only tells whether the chart is up to date.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
MODELS = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "mobilenet_v2": "MobileNetV2",
    "minilm": "MiniLM-L6",
}
COLOURS = ["#0b6bcb", "#59636e", "#7d8791", "#a5adb6", "#cdd3d9"]
PANEL_WIDTH = 440
LABEL_WIDTH = 100
LONGEST_BAR = 270
BAR_HEIGHT = 14
GROUP_HEIGHT = 88
TOP = 68

Row = dict[str, str]


@dataclass
class Panel:
    title: str
    runtimes: list[str]
    times: dict[str, list[str]]  # By model, in the order of the runtimes.


def read_table(page: str, heading: str) -> list[Row]:
    section = (DOCS / page).read_text().split(f"# {heading}\n")[1]
    table = section[section.index("|") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table)
    return [dict(zip(header, row, strict=True)) for row in rows]


def cpu_panel() -> Panel:
    runtimes = ["tensorrt", "ONNX Runtime", "MNN", "OpenVINO", "LiteRT"]
    times = {
        MODELS[row["Model"]]: [row[runtime] for runtime in runtimes if row[runtime]]
        for row in read_table("performance/cpu.md", "Latency, in milliseconds")
        if row["Model"] in MODELS and row["Threads"] == "1"
    }
    return Panel("One CPU core, fp32, milliseconds", runtimes, times)


def gpu_panel() -> Panel:
    columns = {
        "tensorrt": "tensorrt fp32",
        "PyTorch, replayed": "PyTorch fp32, replayed",
        "PyTorch, eager": "PyTorch fp32, eager",
    }
    times = {
        row[""].split(",")[0]: [row[column] for column in columns.values()]
        for row in read_table("performance/gpu.md", "Beside other runtimes")
        if "batch" not in row[""]
    }
    return Panel("NVIDIA H200, fp32, milliseconds", list(columns), times)


def text(x: float, y: float, content: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-weight="{weight}">{escape(content)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="12" fill="{colour}"/>'


def draw(panel: Panel, left: int) -> Iterator[str]:
    yield text(left, 22, panel.title, "bold")
    x = left
    for runtime, colour in zip(panel.runtimes, COLOURS, strict=False):
        yield box(x, 35, 12, colour)
        yield text(x + 16, 45, runtime)
        x += 34 + 7 * len(runtime)
    scale = LONGEST_BAR / max(float(time) for times in panel.times.values() for time in times)
    for group, (model, times) in enumerate(panel.times.items()):
        top = TOP + group * GROUP_HEIGHT
        yield text(left, top + 10, model)
        for row, (time, colour) in enumerate(zip(times, COLOURS, strict=False)):
            y, width = top + row * BAR_HEIGHT, float(time) * scale
            yield box(left + LABEL_WIDTH, y, width, colour)
            yield text(left + LABEL_WIDTH + width + 4, y + 10, time)


def chart() -> str:
    size = f'width="{2 * PANEL_WIDTH + 16}" height="{TOP + len(MODELS) * GROUP_HEIGHT}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="white"/>',
        *draw(cpu_panel(), 16),
        *draw(gpu_panel(), 16 + PANEL_WIDTH),
        "</svg>\n",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    path = DOCS / "performance.svg"
    if sys.argv[1:] != ["--check"]:
        path.write_text(chart())
    elif path.read_text() != chart():
        sys.exit(f"{path.name} differs from the tables: run tests/bench/chart.py")
