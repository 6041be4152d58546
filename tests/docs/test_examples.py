"""Compiles and runs the manual's blocks, by the rules in manual.py."""

import contextlib
import json
import os
import re
import subprocess
import textwrap
from xml.etree import ElementTree

import pytest
from manual import BLOCKS, ROOT
from stand_ins import STAND_INS

FOLDERS = ["build", "cmake", "examples", "include", "src", "tests"]
COMPILERS = {
    "c": ["cc", "-xc", "-std=c99", "-pedantic-errors", f"-I{ROOT}/include", f"-I{ROOT}/src"],
    "cpp": ["c++", "-xc++", "-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/src"],
}
PORT = "9090"


def run(*command, text="", **options):
    subprocess.run(command, input=text, text=True, check=True, timeout=1200, **options)


def in_language(*languages):
    return [block for block in BLOCKS if block.language in languages]


def is_run(block):
    if block.language == "sh":
        return block.mode != "unrun" and block.page.parent.name != "performance"
    return block.is_program or block.language in ("python", "ts") or "." in block.mode


def test_every_block_has_a_rule():
    kinds = "sh|sh slow|sh unrun|python|python tvm|ts|ts browser|(c|cpp)( file)?|xml"
    known = re.compile(rf"{kinds}|text|text output|\w+ \S+\.\w+")
    assert [str(b) for b in BLOCKS if not known.fullmatch(f"{b.language} {b.mode}".strip())] == []
    for block in in_language("xml"):
        ElementTree.fromstring(block.code)


@pytest.mark.parametrize("block", in_language("sh"), ids=str)
def test_commands_name_real_files_and_flags(block):
    run("bash", "-n", text=block.code)
    for path in re.findall(r"(?<![\w./-])(?:cmake|examples|src|tests)/[\w./-]+", block.code):
        assert (ROOT / path).exists()
    for command, rest in re.findall(r"\btensorrt ([a-z]+)\b([^#|&\n]*)", block.code):
        usage = subprocess.check_output(["tensorrt", command, "--help"], text=True)
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", usage))


def split_includes(block):
    """The block's #include lines, and then what is given and its code without them."""
    include = re.compile(r"^#include .*", re.M)
    place = f'#line {block.line} "{block.page}"\n'
    includes = include.findall(f"{block.given}\n{block.code}")
    return includes, *(place + include.sub("", text) for text in (block.given, block.code))


def fragments(language):
    return [block for block in in_language(language) if not block.is_program]


def test_cpp_fragments_compile():
    """As one source, since the headers are slow to parse."""
    headers, bodies = [f'#include "{ROOT}/tests/docs/prelude.h"'], []
    for number, block in enumerate(fragments("cpp")):
        includes, given, code = split_includes(block)
        headers += includes
        code = code if block.mode == "file" else f"void Block() {{\n{code}}}"
        bodies.append(f"namespace block_{number} {{\n{given}\n{code}\n}}")
    run(*COMPILERS["cpp"], "-fsyntax-only", "-", text="\n".join(headers + bodies))


@pytest.mark.parametrize("block", fragments("c"), ids=str)
def test_c_fragment_compiles(block, tmp_path):
    """It may include the bundle of the digit classifier."""
    run("tensorrt", "bundle", ROOT / "examples/digits/digits.onnx", "-o", tmp_path)
    includes, given, code = split_includes(block)
    code = code if block.mode == "file" else f"void block(void) {{\n{code}}}"
    source = "\n".join([*includes, given, code])
    compiler = [flag for flag in COMPILERS["c"] if flag != f"-I{ROOT}/src"]
    run(*compiler, f"-I{tmp_path}", "-fsyntax-only", "-", text=source)


@contextlib.contextmanager
def rpc_server():
    """Stands in for the reader's server, on a free port."""
    command = ["tensorrt", "serve", "--port", "0", "--allow-native-code", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield str(json.loads(server.stdout.readline())["port"])
        finally:
            server.terminate()


def run_typescript(blocks, folder):
    def program(*modes):
        return "".join(f"{block.given}\n{block.code}" for block in blocks if block.mode in modes)

    if not (folder / "node_modules").exists():
        run("npm", "install", "--install-links", ROOT / "build/web/package")
    (folder / "node.ts").write_text(program(""))
    (folder / "browser.ts").write_text(program("", "browser"))
    options = ["--strict", "--target", "es2022", "--module", "es2022", "--moduleResolution", "node"]
    run("tsc", *options, "--skipDefaultLibCheck", "node.ts", "browser.ts")
    run("node", "node.js")


def run_block(block, code, folder, names):
    if "." in block.mode:
        (folder / block.mode).parent.mkdir(exist_ok=True)
        (folder / block.mode).write_text(code)
    elif block.is_program:
        link = [f"-L{ROOT}/build/lib", f"-Wl,-rpath,{ROOT}/build/lib", "-ltensorrt"]
        run(*COMPILERS[block.language], "-", *link, "-o", "program", text=code)
        run("./program")
    elif block.language == "sh":
        # With "physical", a script that is reached through a link still finds the real checkout.
        run("bash", "-ec", code, env=os.environ | {"SHELLOPTS": "physical"})
    elif block.mode == "tvm":
        run(os.environ["TENSORRT_TVM_PYTHON"], "-c", f"{block.given}\n{code}")
    elif block.language == "python":
        exec(block.given, names)
        exec(compile("\n" * (block.line - 1) + code, block.page, "exec"), names)


@pytest.mark.parametrize(
    "page",
    sorted({block.page for block in BLOCKS if is_run(block)}),
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_page_runs(page, tmp_path, monkeypatch, capfd):
    blocks = [block for block in BLOCKS if block.page == page]
    wanted = [block for block in blocks if is_run(block)]
    is_full = os.environ.get("TENSORRT_FULL_TESTS") == "1"
    chosen = [block for block in wanted if is_full or block.mode != "slow"]
    code = "".join(block.code for block in chosen)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENSORRT_RPC_KEY", "secret")
    for setting, value in {"offline": "true", "audit": "false", "fund": "false"}.items():
        monkeypatch.setenv(f"npm_config_{setting}", value)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    for name in FOLDERS:
        (tmp_path / name).symlink_to(ROOT / name)
    for name, write in STAND_INS.items():
        if name in code:
            write(tmp_path / name)

    names = {}
    with rpc_server() if PORT in code else contextlib.nullcontext(PORT) as port:
        for block in chosen:
            run_block(block, textwrap.dedent(block.code).replace(PORT, port), tmp_path, names)
    if typescript := [block for block in chosen if block.language == "ts"]:
        run_typescript(typescript, tmp_path)

    printed = capfd.readouterr().out
    for block in blocks:
        assert block.mode != "output" or block.code in printed
    if chosen != wanted:
        pytest.skip("its slow block needs TENSORRT_FULL_TESTS=1; the others passed")
