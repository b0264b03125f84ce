"""Draws the figures of docs/curves.md, by running the examples on that page."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from capacitas.cli.main import main

DOCS = Path(__file__).resolve().parents[1]
page, namespace = (DOCS / "curves.md").read_text(encoding="utf-8"), {}
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    shutil.copytree(DOCS.parent / "examples", "examples")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)
        for line in re.findall(r"^capacitas (.*)", code.replace("\\\n", ""), re.MULTILINE):
            main(shlex.split(line))
    for name in ("basins", "overlap-history", "hidden-units"):
        shutil.copy(f"{name}.png", DOCS / "images")
