"""The examples in the manual run as printed, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import capacitas as cap
from capacitas.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|file: \S+) -->\n+)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page):
    return [block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[0] != "not run"]


def has_examples(page):
    return any(
        language == "python" or re.search("^capacitas ", code, re.M) for _, language, code in blocks(page)
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    namespace = {"__name__": "__main__"}
    for marker, language, code in blocks(page):
        if marker:
            Path(marker.removeprefix("file: ")).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            for line in re.findall(r"^capacitas (.*)", code.replace("\\\n", ""), re.MULTILINE):
                main(shlex.split(line, comments=True))
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r'(?:]\(|src=")(?!https?:)([^)#"\s]+)', prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", cap.__all__)
def test_every_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"cap": cap, "np": np, "__name__": "example"}
    test = doctest.DocTestParser().get_doctest(getattr(cap, name).__doc__, names, name, None, None)
    assert test.examples
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
    pyplot.close("all")
