"""The theory that belongs beside measurements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model
from capacitas.core.patterns import Patterns
from capacitas.core.theory import Prediction, levels, predict
from capacitas.experiments.measurement import Measurement

Question = tuple[Model, Patterns, int]
_BROKEN = re.compile(r"(\d+|full-)rsb")


def question_of(measurement: Measurement, changes: Mapping[str, Any] | None = None) -> Question | None:
    """What to ask theory, or None for a caller's own code or data, which no theory describes."""
    problem = None if measurement.task.get("data") else measurement.problem(changes)
    return problem and (*problem, (changes or {}).get("size", measurement.size))


class Theorist:
    """Predicts at the `wanted` levels, or with True at those that apply. It solves each problem once."""

    def __init__(self, wanted: bool | str | Iterable[str]) -> None:
        self.wanted = (
            [] if isinstance(wanted, bool) else [wanted] if isinstance(wanted, str) else list(wanted)
        )
        self._solved = cache(_solve)
        self._answered: set[str] = set()

    def predict(self, question: Question, level: str) -> Prediction | None:
        """None where the level does not cover the question."""
        model, patterns, size = question
        found = self._solved(model, patterns, None, level) or self._solved(model, patterns, size, level)
        if found is None and _BROKEN.fullmatch(level):  # breaking an exact symmetry changes nothing
            symmetric = self._solved(model, patterns, None, "rs")
            found = replace(symmetric, level=level) if symmetric and symmetric.kind == "exact" else None
        if found:
            self._answered.add(level)
        return found

    def refuse_unanswered(self, measurements: Iterable[Measurement]) -> None:
        """Refuse a wanted level that gave no prediction for any of these, as its name may be misspelt."""
        if missing := [level for level in self.wanted if level not in self._answered]:
            questions = filter(None, map(question_of, measurements))
            known = ", ".join(dict.fromkeys(level for one in questions for level in _levels_of(one)))
            raise CapacitasError(
                f"Level {missing[0]!r} covers none of these experiments. Levels that do: {known or 'none'}."
            )

    def columns(self, measurement: Measurement) -> dict[str, float | None]:
        """``theory.rs`` and so on, with ``theory.rs_per_weight`` where the model has that."""
        keys = (f"theory.{level}{unit}" for level in self.wanted for unit in ("", "_per_weight"))
        columns: dict[str, float | None] = dict.fromkeys(keys)
        if question := question_of(measurement):
            for level in self.wanted or _levels_of(question):
                if found := self.predict(question, level):
                    columns[f"theory.{level}"] = found.alpha
                    if found.alpha_per_weight is not None:
                        columns[f"theory.{level}_per_weight"] = found.alpha_per_weight
        return columns

    def levels_for(self, questions: Sequence[Question]) -> list[str]:
        """The wanted levels, or else the best that covers all the questions and obeys their bounds."""
        if self.wanted or not questions:
            return self.wanted
        sweep = any(question[:2] != questions[0][:2] for question in questions)
        covering = [_levels_of(question, sweep) for question in questions]
        for level in (level for level in covering[0] if all(level in others for others in covering)):
            pairs = ((self.predict(one, level), self.predict(one, "bound")) for one in questions)
            if all(found and not (bound and found.exceeds(bound)) for found, bound in pairs):
                return [level]
        return []


def _levels_of(question: Question, sweep: bool = True) -> list[str]:
    """Further steps of breaking take a second each, so a sweep gets them only by name."""
    names = levels(question[0], patterns=question[1], size=question[2], quick=True)
    return [name for name in names if not (sweep and name != "1rsb" and _BROKEN.fullmatch(name))]


def _solve(model: Model, patterns: Patterns, size: int | None, level: str) -> Prediction | None:
    try:
        return predict(model, level, patterns=patterns, size=size)
    except CapacitasError:
        return None
