"""Imports run one way, and every public name exists and is documented."""

import ast
import graphlib
import inspect
from collections import Counter
from pathlib import Path

import pytest

import capacitas as cap

SOURCE = Path(cap.__file__).parent
LAYERS = [
    {"core"},
    {"numerics"},
    {"feedforward", "attractor", "manifolds"},
    {"experiments", "files"},
    {"plots"},
    {"api", "estimator", "separability"},
    {"papers"},
    {"cli"},
    {"__main__", "__init__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
FAMILIES = {"feedforward", "attractor", "manifolds"}


def imported(node):
    """The parts of the package that a node imports, outside the `save` and `plot` conveniences."""
    if isinstance(node, ast.FunctionDef) and node.name in ("save", "plot"):
        return
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    else:
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    for package, part, *_ in (f"{name}.api".split(".") for name in names):
        if package == "capacitas":
            yield part if part in HEIGHT else "api"
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


@pytest.mark.parametrize("part", sorted(HEIGHT))
def test_imports_run_one_way(part):
    paths = [*(SOURCE / part).rglob("*.py"), *SOURCE.glob(f"{part}.py")]
    assert paths
    for path in paths:
        used = set(imported(ast.parse(path.read_text(encoding="utf-8")))) - {part}
        assert not {other for other in used if HEIGHT[other] > HEIGHT[part]}, path
        assert not (part in FAMILIES | {"experiments"} and used & FAMILIES), path


def modules():
    for path in SOURCE.rglob("*.py"):
        name = ".".join(("capacitas", *path.relative_to(SOURCE).with_suffix("").parts))
        yield name.removesuffix(".__init__"), ast.parse(path.read_text(encoding="utf-8"))


def run_imports(node, known):
    """The modules that a node imports when it runs, inside functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.FunctionDef) and node.name in ("save", "plot"):
        return
    if isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield name if (name := f"{node.module}.{alias.name}") in known else node.module
    for child in ast.iter_child_nodes(node):
        yield from run_imports(child, known)


def test_no_modules_import_each_other():
    trees = dict(modules())
    graphlib.TopologicalSorter(
        {name: set(run_imports(tree, trees)) for name, tree in trees.items()}
    ).prepare()


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for _, tree in modules() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_every_part_has_a_layer():
    parts = {path.relative_to(SOURCE).parts[0].removesuffix(".py") for path in SOURCE.rglob("*.py")}
    assert parts == set(HEIGHT)


def test_every_public_name_has_a_docstring_and_a_place_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    # The source is read, since a class inherits a docstring and a dataclass makes one up.
    written = {name: ast.parse(inspect.getsource(getattr(cap, name))).body[0] for name in cap.__all__}
    assert [name for name, node in written.items() if not ast.get_docstring(node)] == []
    assert [name for name in cap.__all__ if f"`{name}" not in reference] == []
