"""The README's table and picture."""

from pathlib import Path

from capacitas.cli.main import main

picture = Path(__file__).parents[1] / "images" / "compare-committee.png"
main(["compare", "committee", "--hidden", "3", "--seed", "1", "--plot", str(picture)])
