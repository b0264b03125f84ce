"""Run the benchmarks: ``python -m benchmarks [AREA ...] [--write]``."""

import argparse
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
HEADER = (
    "| Feature | Interface | Input | Time | Peak MB | Baseline | Its time | Ratio | Target |\n"
    + "|---" * 9
    + "|"
)


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def line(row):
    baseline = ratio = target = ""
    if row.baseline_seconds is not None:
        speedup = row.baseline_seconds / row.seconds
        baseline, ratio = duration(row.baseline_seconds), f"{float(f'{speedup:.3g}'):g}×"
        if row.target:
            target = f"{row.target:.2g}×" if row.target < 1 else f"{row.target:g}×"
            target += "" if speedup >= row.target else " **missed**"
    elif row.target:
        target = duration(row.target) + ("" if row.seconds <= row.target else " **missed**")
    memory = "" if row.peak_mb is None else f"{row.peak_mb:,.{1 if row.peak_mb < 10 else 0}f}"
    cells = row.feature, row.interface, row.case, duration(row.seconds), memory, row.baseline, baseline
    return "| " + " | ".join([*cells, ratio, target]) + " |"


def print_table(area):
    module = import_module(f"benchmarks.bench_{area}")
    print(f"### {module.TITLE}\n\n{HEADER}", flush=True)
    for row in module.rows():
        print(line(row), flush=True)


def run_alone(area):
    """Each area gets its own process with one BLAS thread, so that none inherits another's memory."""
    command = [sys.executable, "-m", "benchmarks", "--here", area]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as child:
        lines = [print(text, end="", flush=True) or text for text in child.stdout]
    if child.returncode:
        sys.exit(f"The {area} benchmark failed.")
    return "".join(lines)


def write(area, table):
    start, end = f"<!-- {area} -->", f"<!-- /{area} -->"
    page = PAGE.read_text(encoding="utf-8")
    if start not in page:
        page += f"\n{start}{end}\n"
    page = re.sub(f"{start}.*{end}", lambda _: f"{start}\n{table}{end}", page, flags=re.DOTALL)
    PAGE.write_text(page, encoding="utf-8")


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="update the tables in docs/performance.md")
    parser.add_argument("--here", action="store_true", help="run in this process, as for a profiler")
    options = parser.parse_args()
    for area in options.areas or known:
        if options.here:
            print_table(area)
            continue
        table = run_alone(area)
        if options.write:
            write(area, table)


if __name__ == "__main__":
    main()
