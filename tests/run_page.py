"""Runs the code of one Markdown page, in order, in the current folder.

A `text` block's commands name files that only a reader has, so they run on `user_files`.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_BLOCK = r"(?ms)^(<!-- needs data -->\n)?```(python|bash|text)\n(.*?)^```"


def run(page):
    names = {"__name__": "__main__"}
    for needs_data, language, code in re.findall(_BLOCK, page.read_text()):
        if needs_data and "TFZOO_DATA_DIR" not in os.environ:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "bash":
            _run_script(code)
        elif re.search(r"(?m)^tfzoo ", code):
            _run_on_user_files(code)


def _commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def _run_script(code):
    from tests.support import launch

    commands = _commands(code)
    if not {words[0] for words in commands} <= {"tfzoo", "./run-tfzoo", "./run-tests"}:
        subprocess.run(["bash", "-e", "-c", code], check=True)
        return
    for program, *arguments in commands:
        # The tests' own command is what runs this.
        if program != "./run-tests":
            launch(*arguments)


def _run_on_user_files(code):
    from tests import user_files
    from tests.support import launch, loopback_only

    earlier = list(Path.cwd().iterdir())
    made = re.findall(r"--(?:workdir|output)=([\w.]+)", code)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        user_files.write(Path(folder))
        for path in earlier:
            if path.name not in made and not Path(path.name).exists():
                Path(path.name).symlink_to(path)
        for words in _commands(code):
            # The tests of the client start a server, and those of strategies play Slurm.
            if words[0] != "tfzoo" or "--server=" in shlex.join(words):
                continue
            arguments = words[1:] + ["--config.train.epochs=1"] * (words[1] == "train")
            if any(word.startswith("--workers") for word in words):
                command = [sys.executable, "-m", "tfzoo.launch", *arguments]
                subprocess.run(loopback_only(command), check=True)
            else:
                launch(*arguments)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
