"""Runs clang-tidy on every source of a build: tidy.py BUILD_DIR CACHE_DIR.

Most of its time goes into the standard headers, so sources are checked in batches that parse those
once, and a source that has passed with the same input is skipped.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
HEADER_FOLDERS = [ROOT / name for name in ("include", "src", "tests", "examples")]
BATCH_SIZE = 24

# What changes the meaning of a source. A precompiled header would hide a missing include.
FLAG = re.compile(r"-(D|I|isystem|std=)")
INCLUDE = re.compile(r'^#include [<"](.+)[>"]', re.M)

# In formatted code, a declaration at namespace scope starts in the first column.
DECLARATION = re.compile(
    r"^(?!using namespace)"
    r"(?:(?:class|struct|enum class|using) (\w+)|\w[^\n(=;{]*?[ *&](\w+)(?: =|[({\[;]))",
    re.M,
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    names: frozenset[str]
    stamp: Path

    @property
    def kind(self) -> tuple[object, ...]:
        """Sources of one kind read much the same headers."""
        standard = [flag for flag in self.flags if flag.startswith("-std=")]
        folder = self.path.relative_to(ROOT).parts[:2]
        # Highway includes a source again for each instruction set, under the name that it defines.
        alone = self.path if "HWY_TARGET_INCLUDE" in read(self.path) else None
        return (folder, self.path.suffix, *standard, alone)


@functools.cache
def read(path: Path) -> str:
    return path.read_text()


@functools.cache
def words_of_headers() -> frozenset[str]:
    headers = (path for folder in HEADER_FOLDERS for path in folder.rglob("*.h"))
    code = (re.sub(r"//.*", "", read(path)) for path in headers)
    return frozenset(word for text in code for word in re.findall(r"\w+", text))


@functools.cache
def includes_of(path: Path) -> list[Path]:
    folders = [path.parent, *HEADER_FOLDERS]
    candidates = (folder / name for name in INCLUDE.findall(read(path)) for folder in folders)
    return [file.resolve() for file in candidates if file.is_file()]


def with_headers(path: Path) -> list[Path]:
    found = [path]
    for file in found:
        found += [header for header in includes_of(file) if header not in found]
    return found


def describe(entry: dict[str, str], cache: Path) -> Source:
    path = Path(entry["file"])
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    flags = tuple(filter(FLAG.match, words))
    content = shlex.join(flags) + "".join(map(read, [CONFIG, *with_headers(path)]))
    stamp = cache / hashlib.sha256(content.replace(str(ROOT), "").encode()).hexdigest()
    return Source(path, flags, frozenset(a or b for a, b in DECLARATION.findall(read(path))), stamp)


def can_share(a: Source, b: Source) -> bool:
    # A macro can rename what both declare, unless a header uses that name too.
    return a.kind == b.kind and not a.names & b.names & words_of_headers()


def make_batches(sources: list[Source]) -> list[list[Source]]:
    batches: list[list[Source]] = []
    for source in sources:
        for batch in batches:
            if len(batch) < BATCH_SIZE and all(can_share(source, other) for other in batch):
                batch.append(source)
                break
        else:
            batches.append([source])
    return sorted(batches, key=len, reverse=True)


def join(batch: list[Source]) -> str:
    declarations = Counter(name for source in batch for name in source.names)
    lines = []
    for index, source in enumerate(batch):
        clashes = [name for name in source.names if declarations[name] > 1]
        lines += [f"#define {name} {name}_{index}" for name in clashes]
        lines += [f'#include "{source.path}"']
        lines += [f"#undef {name}" for name in clashes]
    return "\n".join(lines) + "\n"


def check(batch: list[Source]) -> bool:
    flags = dict.fromkeys(flag for source in batch for flag in source.flags)
    with tempfile.NamedTemporaryFile("w", suffix=batch[0].path.suffix) as unit:
        unit.write(join(batch))
        unit.flush()
        # The compiler has had its say on warnings.
        command = ["clang-tidy-14", "--quiet", f"--config-file={CONFIG}", unit.name, "--", "-w"]
        result = subprocess.run([*command, *flags], capture_output=True, text=True)
    if result.returncode == 0:
        for source in batch:
            source.stamp.touch()
        return True
    if len(batch) > 1 and "clang-diagnostic-error" in result.stdout:
        # Sources that compile apart may still clash together.
        middle = len(batch) // 2
        return all([check(batch[:middle]), check(batch[middle:])])
    print(result.stdout or result.stderr, flush=True)
    return False


def main() -> int:
    build, cache = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    files = {Path(entry["file"]): entry for entry in entries}
    ours = [e for f, e in files.items() if f.is_relative_to(ROOT) and not f.is_relative_to(build)]
    sources = [describe(entry, cache) for entry in ours]
    pending = [source for source in sources if not source.stamp.exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = all(list(pool.map(check, make_batches(pending))))
    print(f"{len(pending)} sources checked, {len(sources) - len(pending)} unchanged")
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
