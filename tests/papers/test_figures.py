import ast
import inspect
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

import capacitas as cap
from capacitas.papers.estimates import Value, cell
from capacitas.papers.exhibit import Sampling
from capacitas.papers.report import PANEL_INCHES, PAPERS
from capacitas.plots.style import panels

EXHIBITS = {paper.name(exhibit): exhibit for paper in PAPERS.values() for exhibit in paper.exhibits}
PUBLIC = {
    "capacitas.feedforward": {"theory"},
    "capacitas.attractor": {"theory"},
    "capacitas.core.arrays": {"Array"},  # in annotations
}
OPEN = ("capacitas.papers", "capacitas.plots", "capacitas.feedforward.observables")

# Every misprint in these has an erratum, so each number must match the paper's value or the erratum's.
ENGELS_THEORY = {"engel-02", "engel-03", "engel-numbers", "engel-05", "engel-06", "engel-07"}
CHEAP = {"engel-01", "engel-03", "engel-05", "engel-06", "garliauskas-03", "garliauskas-04"}


def test_every_figure_of_both_papers_is_there():
    numbers = {
        key: [int(one.key) for one in paper.exhibits if one.key.isdigit()] for key, paper in PAPERS.items()
    }
    assert numbers == {"engel": list(range(1, 17)), "garliauskas": list(range(1, 8))}


def test_figures_use_only_public_names():
    for path in {inspect.getfile(exhibit.draw) for exhibit in EXHIBITS.values() if exhibit.draw}:
        for node in ast.walk(ast.parse(Path(path).read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("capacitas"):
                names = {alias.name for alias in node.names}
                assert node.module.startswith(OPEN) or names <= PUBLIC.get(node.module, set()), path
            elif isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_"), path
                assert getattr(node.value, "id", "") != "cap" or node.attr in cap.__all__, path


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in CHEAP else [pytest.mark.slow]) for name in EXHIBITS]
)
def test_a_figure_is_labelled_and_its_claims_get_their_verdicts(name):
    exhibit, sampling = (
        EXHIBITS[name],
        Sampling(sets=16, trials=50, running={"workers": 1, "progress": False}),
    )
    pictures = [panels() for _ in range(exhibit.panels)]
    data = exhibit.draw(sampling, *(ax for _, (ax,) in pictures)) if exhibit.draw else None
    for picture, (ax,) in pictures:
        picture.set_size_inches(PANEL_INCHES)
        picture.draw_without_rendering()
        assert ax.has_data()
        assert name == "engel-01" or (ax.get_xlabel() and ax.get_ylabel())
        if legend := ax.get_legend():
            assert not legend.get_window_extent().overlaps(ax.bbox)
            assert legend.get_window_extent().x1 <= picture.bbox.x1
    findings = [claim.judge(data) for claim in exhibit.claims]
    assert None not in [finding.computed for finding in findings]
    for claim, finding in zip(exhibit.claims, findings, strict=True):
        if name in ENGELS_THEORY or (claim.erratum and name != "engel-learners"):
            assert finding.verdict == ("corrected" if claim.erratum else "reproduced"), finding


def test_every_claim_can_fail():
    for claim in (claim for exhibit in EXHIBITS.values() for claim in exhibit.claims):
        values = (Value(-1e6), Value(1e6), Value(123, 1000))
        low, high, vague = (replace(claim, compute=lambda _, x=x: x).judge(None).verdict for x in values)
        assert "not reproduced" in (low, high), claim.statement
        assert "corrected" not in (low, high), claim.statement
        assert vague == "inconclusive", claim.statement


@pytest.mark.slow
def test_fig_7_of_garliauskas_matches_an_independent_simulation():
    """The references come from a separate program. Four standard errors: under 1 false alarm in 1000."""
    sampling = Sampling(sets=100, running={"workers": 1, "progress": False})
    data = EXHIBITS["garliauskas-07"].draw(sampling, *panels(3)[1])
    for reference in json.loads((Path(__file__).parents[1] / "data" / "papers.json").read_text()):
        found = cell(data, "error", **reference["parameters"])
        tolerance = math.hypot(2 * found.half_width, reference["tolerance"])
        assert found.value == pytest.approx(reference["value"], abs=tolerance), reference["id"]
