"""Networks of common kinds that no package of ours provides."""

import torch
from torch import nn


class UNet(nn.Module):
    """Four levels of 32 to 256 channels, with GroupNorm and SiLU."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256]
        self.down = nn.ModuleList(map(self.level, [3, *widths], widths))
        self.up = nn.ModuleList(self.level(3 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 3, 1)

    @staticmethod
    def level(inputs: int, width: int) -> nn.Module:
        layers: list[nn.Module] = []
        for channels in (inputs, width):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.GroupNorm(8, width), nn.SiLU()]
        return nn.Sequential(*layers)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        skips = [self.down[0](image)]
        for level in self.down[1:]:
            skips.append(level(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for level in self.up:
            x = level(torch.cat([doubled(x), skips.pop()], 1))
        return self.head(x)


def doubled(x: torch.Tensor) -> torch.Tensor:
    return nn.functional.interpolate(x, scale_factor=2.0)


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class SplitStage(nn.Module):
    """Half of the channels pass through a chain of blocks, and every result is concatenated."""

    def __init__(self, inputs: int, outputs: int, blocks: int = 1, adds: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.halves, self.adds = [half, half], adds
        self.first, self.last = unit(inputs, outputs), unit((2 + blocks) * half, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(blocks)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept, passed = self.first(x).split(self.halves, 1)
        parts = [kept, passed]
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.adds else block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Detector(nn.Module):
    """The shape of YOLOv8n, for 640 by 640 pixels: 8,400 boxes with the scores of 80 classes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = unit(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(unit(width // 2, width, 3, 2), SplitStage(width, width, blocks, True))
            for width, blocks in [(32, 1), (64, 2), (128, 2), (256, 1)]
        )
        self.before_pools, self.after_pools = unit(256, 128), unit(512, 256)
        self.neck = nn.ModuleList(map(SplitStage, [384, 192, 192, 384], [128, 64, 128, 256]))
        self.halve = nn.ModuleList(unit(width, width, 3, 2) for width in (64, 128))
        self.boxes = nn.ModuleList(self.branch(width, 64) for width in (64, 128, 256))
        self.classes = nn.ModuleList(self.branch(width, 80) for width in (64, 128, 256))
        self.expectation = nn.Conv2d(16, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(16.0).view(1, 16, 1, 1)

        sides = [torch.arange(side) + 0.5 for side in (80, 40, 20)]
        centres = torch.cat([torch.cartesian_prod(side, side).flip(1) for side in sides])
        strides = torch.cat([torch.full([len(side) ** 2], 640 / len(side)) for side in sides])
        self.centres = nn.Buffer(centres.T[None].contiguous())
        self.strides = nn.Buffer(strides)

    @staticmethod
    def branch(inputs: int, width: int) -> nn.Module:
        last = nn.Conv2d(width, width, 1)
        return nn.Sequential(unit(inputs, width, 3), unit(width, width, 3), last)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        fine = self.stages[1](self.stages[0](self.stem(image)))
        middle = self.stages[2](fine)
        pools = [self.before_pools(self.stages[3](middle))]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.after_pools(torch.cat(pools, 1))

        middle = self.neck[0](torch.cat([doubled(coarse), middle], 1))
        fine = self.neck[1](torch.cat([doubled(middle), fine], 1))
        middle = self.neck[2](torch.cat([self.halve[0](fine), middle], 1))
        coarse = self.neck[3](torch.cat([self.halve[1](middle), coarse], 1))

        levels = [
            torch.cat([self.boxes[i](x), self.classes[i](x)], 1).flatten(2)
            for i, x in enumerate([fine, middle, coarse])
        ]
        bins, scores = torch.cat(levels, 2).split([64, 80], 1)
        shares = bins.reshape(-1, 4, 16, 8400).transpose(1, 2).softmax(1)
        before, after = self.expectation(shares).reshape(-1, 4, 8400).split([2, 2], 1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * self.strides
        return torch.cat([boxes, scores.sigmoid()], 1)
