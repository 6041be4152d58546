"""Reads the manual's pages. The words after a block's three backticks say how it is tested:

sh            Runs. A page's blocks run in order, in a folder that has the checkout's folders and
              any of the files in stand_ins.py that they name.
sh slow       Runs with TENSORRT_FULL_TESTS=1.
sh unrun      Never runs, since it installs, serves, or needs another machine. Nor do the benchmarks
              under performance/. Like all commands, it must parse and name real files and flags.
python        Runs, with the names that the page's earlier blocks have made.
python tvm    Runs in the interpreter that has TVM.
ts            Passes a strict type check, and runs in Node as one program with the page's others.
ts browser    Passes the type check, after those.
c, cpp        Compiles as the body of a function; C++ also sees prelude.h. With a `main`, it is
              linked and run instead.
c file, ...   Compiles outside any function.
LANGUAGE A.B  Is saved as the file A.B, for the commands that follow.
text output   Is what the page's blocks must have printed.
xml           Parses.

A comment just before a block, <!-- given: CODE -->, holds what the block uses but does not show.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(
    r"(?:<!-- given: ((?:(?!-->).)*?) -->\n)?^ *```(\w*) ?(\S*)\n(.*?)^ *```$", re.M | re.S
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    given: str
    language: str
    mode: str
    code: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def is_program(self) -> bool:
        return self.language in ("c", "cpp") and "int main(" in self.code


def source_files(*patterns: str) -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted(ROOT / name for name in names if (ROOT / name).is_file())


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start(4)) + 1, *found.groups(""))
        for found in BLOCK.finditer(text)
    ]


def prose_of(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


PAGES = source_files("*.md")
BLOCKS = [block for page in PAGES for block in blocks_of(page)]
