"""What names a job's random numbers, and what must be the same for its stored trials to be used again."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from capacitas.core.covariance import CovarianceMatrix
from capacitas.core.patterns import Dataset
from capacitas.core.spec import Spec, plain
from capacitas.experiments.code import Code

REVISIONS = {"recall": 2, "continuous": 2, "anneal": 2}
"""The built-in specs whose seeded results have changed, by name. Raise one whenever they change again, which
tests/experiments/test_identity.py notices. A change to a library function goes under "library"."""

# These parameters are written even at their defaults. Any other counts only once it is changed, so that a
# new one leaves every stream and stored trial as it is.
_ALWAYS_WRITTEN = {
    "patterns": "kind bias label_bias correlation",
    "learning": "data learner",
    "recall": "data flip min_overlap",
    "perceptron": "margin weight_type",
    "committee": "wiring votes hidden_threshold output_threshold margin weight_type",
    "parity": "wiring",
    "boolean": "wiring",
    "hopfield": "rule synapse neuron temperature threshold connectivity symmetric noise dynamics",
    "dense-memory": "order",
    "anneal": "steps",
    "ala": "epsilon start steps",
    "lla": "epsilon start steps order",
    "backprop": "steps rate first_gain last_gain output_gain",
    "three-state": "threshold",
    "nmda": "slope curvature",
    "dendritic": "b width",
    "nagumo": "width",
    "morita": "width rise fall",
    "ramp": "width rise fall",
    "cut-off": "width",
    "async": "steps anneal_from",
    "sync": "steps anneal_from",
    "mean-field": "steps damping tolerance",
    "continuous": "duration time_step initial tolerance",
}


@dataclass(frozen=True)
class Identity:
    """All that a job's outcomes depend on, besides the seed.

    `description` holds its parameters, and names its random numbers. `behaviour` holds the revisions of the
    built-in code that it runs and a digest of the caller's, and is empty if there are none.
    """

    description: Mapping[str, Any]
    behaviour: str
    code: Code

    @property
    def stream(self) -> str:
        return hashlib.sha256(canonical(self.description).encode()).hexdigest()[:16]


def identify(description: Mapping[str, Any], subject: object, *marks: str) -> Identity:
    """The identity of a job with these parameters, which runs the specs and the code in `subject`."""
    code, parts = Code(), list(_parts(subject))
    ours = {part.name for part in parts if isinstance(part, Spec)}
    theirs = [type(part) if isinstance(part, Spec) else part for part in parts if _is_foreign(part)]
    digest = [f"code={code.digest(theirs)}"] if theirs else []
    revised = [f"{name}={n}" for name, n in sorted(REVISIONS.items()) if name in ours or code.uses_capacitas]
    written = {key: _written(value) for key, value in description.items()}
    return Identity(written, ",".join([*revised, *marks, *digest]), code)


def canonical(description: Mapping[str, Any]) -> str:
    """The same text for equal descriptions."""
    return json.dumps(description, sort_keys=True, allow_nan=False)


def _written(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _written(item) for key, item in value.items()}
    described = plain(value)
    if not isinstance(value, Spec) or not isinstance(described, dict):
        return described
    keys = {*value.changed(), *_ALWAYS_WRITTEN.get(value.name, "").split()}
    return {"name": value.name} | {
        key: _written(item) for key, item in value.parameters().items() if key in keys
    }


def _parts(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, Spec):
        for item in value.parameters().values():
            yield from _parts(item)


def _is_foreign(value: object) -> bool:
    """Whether its description leaves something unsaid."""
    if isinstance(value, Spec):
        return not value.built_in()
    if isinstance(value, tuple):
        return any(map(_is_foreign, value))
    return not isinstance(value, bool | int | float | str | Dataset | CovarianceMatrix | None)
