"""Runs the python and bash blocks of one Markdown page, in order, in the current folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support import launch

_BLOCK = r"(?ms)^(<!-- needs data -->\n)?```(python|bash)\n(.*?)^```"


def run(page):
    names = {"__name__": "__main__"}
    for needs_data, language, code in re.findall(_BLOCK, page.read_text()):
        if needs_data and "TFZOO_DATA_DIR" not in os.environ:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        lines = code.replace("\\\n", " ").splitlines()
        commands = [words for line in lines if (words := shlex.split(line, comments=True))]
        if not {words[0] for words in commands} <= {"tfzoo", "./run-tfzoo", "./run-tests"}:
            subprocess.run(["bash", "-e", "-c", code], check=True)
            continue
        for program, *arguments in commands:
            # The tests' own command is what runs this.
            if program != "./run-tests":
                launch(*arguments)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
