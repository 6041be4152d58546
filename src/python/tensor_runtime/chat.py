"""A chat with a language model: `python -m tensor_runtime.chat FOLDER`.

The folder holds the model, tokenizer.json and a chat template. This module needs the extra `chat`.
"""

import argparse
import datetime
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from . import Error, Generator, InvalidArgumentError, InvalidModelError

try:
    import jinja2.sandbox
    import tokenizers.decoders
except ImportError as error:
    raise ImportError("a chat needs: pip install 'tensor-runtime[chat]'") from error


class Chat:
    """A conversation. Each reply reuses what the generator computed for the earlier ones."""

    def __init__(self, folder: Path, generator: Generator, system: str | None = None) -> None:
        self.generator = generator
        self.messages = [{"role": "system", "content": system}] if system else []
        self._tokenizer = _read_tokenizer(folder / "tokenizer.json")
        self._settings = _read_settings(folder / "tokenizer_config.json")
        self._template = _read_template(folder, self._settings)

    def reply(self, text: str, **sampling: Any) -> Iterator[str]:
        """Gives the answer in pieces. A turn that raises, or is dropped, leaves no trace."""
        messages = [*self.messages, {"role": "user", "content": text}]
        stream = tokenizers.decoders.DecodeStream(skip_special_tokens=True)
        end = self._tokenizer.token_to_id(self._special("eos_token"))
        answer = ""
        for token in self.generator.generate(self._encode(messages), **sampling):
            if token == end:
                break
            if piece := stream.step(self._tokenizer, token):
                answer += piece
                yield piece
        self.messages = [*messages, {"role": "assistant", "content": answer}]

    def _special(self, name: str) -> str:
        token = self._settings.get(name) or ""
        return str(token["content"] if isinstance(token, dict) else token)

    def _encode(self, messages: list[dict[str, str]]) -> list[int]:
        # What people write stays text, even if it spells one of the template's own marks.
        marks = self._tokenizer.get_added_tokens_decoder().values()
        defused = [dict(message) for message in messages]
        for message in defused:
            for mark in (mark.content for mark in marks if mark.special):
                message["content"] = message["content"].replace(mark, f"{mark[0]}\u200b{mark[1:]}")
        specials = {name: self._special(name) for name in self._settings if name.endswith("_token")}
        try:
            text = self._template.render(messages=defused, add_generation_prompt=True, **specials)
        except jinja2.TemplateError as error:
            raise InvalidModelError(f"the chat template failed: {error}") from error
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _read_tokenizer(path: Path) -> Any:
    text = path.read_text("utf-8-sig")
    try:
        return tokenizers.Tokenizer.from_str(text)
    except Exception as error:  # The library raises nothing narrower.
        raise InvalidModelError(f"'{path}' is no tokenizer: {error}") from error


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError) as error:
        raise InvalidModelError(f"'{path}' is no JSON object: {error}") from error


def _read_template(folder: Path, settings: dict[str, Any]) -> Any:
    file = folder / "chat_template.jinja"
    source = file.read_text("utf-8-sig") if file.exists() else settings.get("chat_template")
    if isinstance(source, list):
        source = {entry["name"]: entry["template"] for entry in source}.get("default")
    if not source:
        raise InvalidModelError(f"'{folder}' has no chat template; is the model tuned for chat?")

    def refuse(message: str) -> NoReturn:
        raise InvalidArgumentError(f"the chat template refuses: {message}")

    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    helpers = {"raise_exception": refuse, "strftime_now": datetime.datetime.now().strftime}
    try:
        return environment.from_string(source, helpers)
    except jinja2.TemplateError as error:
        raise InvalidModelError(f"the chat template is malformed: {error}") from error


def _printable(text: str) -> str:
    """A model's words must not drive the terminal."""
    return "".join(c for c in text if c in "\n\t" or not (c < " " or "\x7f" <= c <= "\x9f"))


def main() -> None:
    parser = argparse.ArgumentParser("python -m tensor_runtime.chat", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=["fp32", "fp16"])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--context", type=int, default=0, help="the most tokens of the whole chat")
    parser.add_argument("--system", help="instructions that precede the chat")
    parser.add_argument("--max-new", type=int, default=1024, help="the most tokens of one reply")
    parser.add_argument("--temperature", type=float)
    parser.add_argument("--seed", type=int, help="by default a new one for each reply")
    args = parser.parse_args()
    try:
        generator = Generator(
            args.folder,
            args.device,
            context=args.context,
            precision=args.precision,
            threads=args.threads,
        )
        chat = Chat(args.folder, generator, args.system)
    except (Error, OSError) as error:
        sys.exit(f"error: {error}")

    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except (EOFError, KeyboardInterrupt):
            return
        seed = random.getrandbits(63) if args.seed is None else args.seed
        sampling = {"max_new_tokens": args.max_new, "temperature": args.temperature, "seed": seed}
        try:
            for piece in chat.reply(line, **sampling) if line.strip() else ():
                print(_printable(piece), end="", flush=True)
        except KeyboardInterrupt:
            pass
        except Error as error:
            sys.exit(f"\nerror: {error}")
        print()


if __name__ == "__main__":
    main()
