"""Saved networks: an ``.npz`` file of plain arrays, and a JSON header in the array named "capacitas".

Every later release must open these files. Change what is written only under a new `VERSION`, keep reading
the old ones, and add files of the new version to tests/data/saved.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from capacitas.core.errors import CapacitasError
from capacitas.feedforward.classifier import Classifier
from capacitas.feedforward.solution import Solution
from capacitas.files.reading import read_arrays
from capacitas.files.saved import classifiers, memories, solutions
from capacitas.files.saved.header import VERSION
from capacitas.files.writing import FileName, atomic

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory

_HEADER = "capacitas"
_KINDS: dict[str, Any] = {"solution": solutions, "memory": memories, "classifier": classifiers}
_AnyHeader = Annotated[
    solutions.SolutionHeader | memories.MemoryHeader | classifiers.ClassifierHeader,
    Field(discriminator="kind"),
]


def save(network: Solution | Memory | Classifier, path: FileName) -> None:
    """Write `network` to exactly `path`, whole or not at all."""
    kind: Any = solutions if isinstance(network, Solution) else memories
    kind = classifiers if isinstance(network, Classifier) else kind
    header, arrays = kind.taken_apart(network)
    present: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    present[_HEADER] = np.array(json.dumps(header.model_dump()))
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **present)


def load(path: FileName) -> Solution | Memory | Classifier:
    """The solution, memory or classifier that was saved to `path`. Loading runs no code from the file.

    Parameters
    ----------
    path
        An ``.npz`` file that a `save` method or a command wrote.

    Returns
    -------
    Solution, Memory or Classifier
        What was saved. A `CommitteeClassifier` comes back as its `Classifier`.

    Examples
    --------
    >>> cap.store(cap.Hopfield(), [[1, -1, 1]]).save("memory.npz")
    >>> cap.load("memory.npz").patterns.tolist()
    [[1, -1, 1]]
    """
    arrays = read_arrays(Path(path))
    if _HEADER not in arrays:
        raise CapacitasError(
            f"{path} holds arrays, but no saved network. Give a file that save, fit or store wrote."
        )
    try:
        # Unlike pydantic's parser, this one takes file names whose bytes are not UTF-8.
        header = json.loads(str(arrays[_HEADER]), object_hook=_with_tuples)
        version = _Version.model_validate(header).version
        if version <= VERSION:
            checked: Any = TypeAdapter(_AnyHeader).validate_python(header)
            return _KINDS[checked.kind].put_together(checked, arrays)  # type: ignore[no-any-return]
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join(["header", *map(str, problem["loc"][-1:])]) + f": {problem['msg']}."
        raise CapacitasError(f"{path} is damaged. In its {cause}") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise CapacitasError(f"{path} is damaged. Its header is not valid JSON: {error}.") from None
    except CapacitasError as error:
        raise CapacitasError(
            f"Cannot load {path}, which may be damaged or from a newer release. {error}"
        ) from None
    raise CapacitasError(
        f"{path} has format version {version}, and this release reads up to {VERSION}. Upgrade capacitas."
    )


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


class _Version(BaseModel):
    """All that every version's header has in common."""

    version: Annotated[int, Field(ge=1, strict=True)]
