"""The `tfzoo` command. It loads only the chosen launcher, as their absl flags would collide."""

import ast
import importlib
import importlib.metadata
import sys
from pathlib import Path

import tfzoo
from tfzoo.errors import InputError, check_choice


def _commands() -> dict[str, Path]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return {file.stem: file for file in files if file.stem != "dispatch"}


def _usage() -> str:
    lines = ["usage: tfzoo COMMAND [flags]; see tfzoo COMMAND --help", ""]
    for name, file in _commands().items():
        summary = ast.get_docstring(ast.parse(file.read_text(encoding="utf-8"))) or ""
        lines.append(f"  {name:10}{summary.splitlines()[0]}")
    return "\n".join(lines)


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help", "help", "--version"):
        print(tfzoo.__version__ if command == "--version" else _usage())
        return
    try:
        check_choice("command", command, _commands())
    except InputError as error:
        sys.exit(f"error: {error}")
    del sys.argv[1]
    # Another package's formats, tasks and layers register themselves as they are imported.
    for plugin in importlib.metadata.entry_points(group="tfzoo.plugins"):
        plugin.load()
    launcher = importlib.import_module(f"tfzoo.launch.{command}")
    importlib.import_module("tfzoo.launch._cli").launch(launcher.main)


if __name__ == "__main__":
    main()
