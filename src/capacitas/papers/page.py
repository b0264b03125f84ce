"""The report's page: one HTML file that holds its own pictures and loads nothing."""

import base64
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from capacitas.core.text import with_error
from capacitas.papers.claims import Finding
from capacitas.papers.exhibit import Paper
from capacitas.papers.folder import Outcome


def computed_text(finding: Finding) -> str:
    """The computed value, with its half-width unless that is beyond the sixth digit."""
    if finding.computed is None or finding.high is None:
        return "none"
    half_width = finding.high - finding.computed
    if half_width <= max(1e-6 * abs(finding.computed), 1e-9):
        return f"{finding.computed:.6g}"
    return with_error(finding.computed, half_width)


def render(papers: Iterable[Paper], outcomes: Mapping[str, Outcome], folder: Path) -> str:
    """The page for the exhibits in `outcomes`, whose pictures lie in `folder`."""
    environment = Environment(
        loader=PackageLoader("capacitas.papers", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        computed=computed_text,
        source=inspect.getsource,
        embedded=lambda name: (
            "data:image/png;base64," + base64.b64encode((folder / name).read_bytes()).decode()
        ),
    )
    sections = []
    for paper in papers:
        named = [(paper.name(exhibit), exhibit) for exhibit in paper.exhibits]
        if shown := [(name, exhibit, outcomes[name]) for name, exhibit in named if name in outcomes]:
            tally = Counter(finding.verdict for _, _, outcome in shown for finding in outcome.findings)
            sections.append((paper, shown, tally))
    runs = dict.fromkeys((one.seed, one.sets, one.trials, one.version) for one in outcomes.values())
    failed = [name for name, outcome in outcomes.items() if outcome.error]
    return environment.get_template("page.html").render(sections=sections, runs=list(runs), failed=failed)
