"""The feedforward models."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from capacitas.core.arrays import two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model, Task
from capacitas.core.spec import Positive, elementwise
from capacitas.core.theory import Theory
from capacitas.feedforward.machine import Machine, WeightType, Wiring
from capacitas.feedforward.outputs import MAX_TABLE_UNITS, Product, TruthTable, Vote, sign_rows

Hidden = Annotated[int, Field(ge=1, le=1_000_001)]


class FeedforwardModel(Model):
    """A network that maps each input pattern to a label."""

    def theories(self) -> Sequence[Theory[Any]]:
        from capacitas.feedforward.theory.levels import THEORIES

        return THEORIES

    @property
    def weights_per_input(self) -> int:
        return 1


class MachineModel(FeedforwardModel):
    """A feedforward model with weights to learn. A subclass needs only `machine`."""

    @cached_property
    def machine(self) -> Machine:
        """The internal form, which is all that theory and learners look at."""
        raise NotImplementedError

    def check(self) -> None:
        self.machine  # noqa: B018 - building it refuses ties and constant outputs

    @classmethod
    def build_for_table(cls, options: Mapping[str, Any]) -> Any:
        # The order of a table's columns means nothing, so a tree's blocks would be arbitrary.
        return cls.build({"wiring": "full", **options} if "wiring" in cls.defaults() else options)

    @classmethod
    def task_type(cls) -> type[Task]:
        from capacitas.feedforward.task import LearningTask

        return LearningTask

    @property
    def weights_per_input(self) -> int:
        return self.machine.hidden // self.machine.blocks

    @property
    def default_size(self) -> int:
        """About 300 weights, and at least 20 for each unit."""
        machine = self.machine
        per_unit = max(20, round(300 / machine.hidden))
        if machine.weight_type == "binary":
            per_unit |= 1  # an odd number of ±1 terms cannot sum to zero
        return per_unit * machine.blocks


class Perceptron(MachineModel):
    """One threshold unit.

    Parameters
    ----------
    margin
        How far the normalised field w·x/|w| must lie on the right side. It may be negative.
    weight_type
        Real weights, or weights of ±1.
    """

    name: ClassVar[str] = "perceptron"

    margin: float = 0.0
    weight_type: WeightType = "real"

    @cached_property
    def machine(self) -> Machine:
        return Machine("tree", Vote(1), margin=self.margin, weight_type=self.weight_type)


class Committee(MachineModel):
    """Hidden threshold units that vote on the output.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.
    votes
        The positive weight of each unit's vote. By default each has one.
    hidden_threshold
        The threshold of each unit's normalised field.
    output_threshold
        The threshold of the summed votes.
    margin
        A unit's vote counts for a label only if its field is this far beyond the threshold.
    weight_type
        Real weights, or weights of ±1.
    """

    name: ClassVar[str] = "committee"

    hidden: Hidden
    wiring: Wiring = "tree"
    votes: tuple[Positive, ...] | None = None
    hidden_threshold: float = 0.0
    output_threshold: float = 0.0
    margin: float = 0.0
    weight_type: WeightType = "real"

    @cached_property
    def machine(self) -> Machine:
        votes, threshold = self.votes, self.output_threshold
        if votes is not None and len(votes) != self.hidden:
            raise CapacitasError(f"votes has {len(votes)} entries. Give one for each of {self.hidden} units.")
        if votes is not None and len(set(votes)) == 1:
            threshold = round(threshold / votes[0], 12)
            votes = None
        output = Vote(self.hidden, votes, threshold)
        wiring = self.wiring if self.hidden > 1 else "tree"
        return Machine(wiring, output, self.hidden_threshold, self.margin, self.weight_type)


class Parity(MachineModel):
    """Hidden threshold units whose signs are multiplied.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.
    """

    name: ClassVar[str] = "parity"

    hidden: Hidden
    wiring: Wiring = "tree"

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.wiring, Product(self.hidden)) if self.hidden > 1 else Machine("tree", Vote(1))


class BooleanMachine(MachineModel):
    """Hidden threshold units and any Boolean function of their signs.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    function
        The 2^K outputs, from all signs −1 to all +1 with the last unit changing fastest. In Python also a
        function from a tuple of ±1 to ±1, which is kept as that table.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.
    """

    name: ClassVar[str] = "boolean"

    hidden: Annotated[int, Field(ge=1, le=MAX_TABLE_UNITS)]
    function: tuple[float | bool, ...] | Callable[[tuple[int, ...]], Any]
    wiring: Wiring = "tree"

    @cached_property
    def machine(self) -> Machine:
        given: Any = self.function
        if callable(given):
            given = [given(tuple(signs)) for signs in sign_rows(self.hidden).tolist()]
        table = two_valued(given, "The truth table")[0]
        if table.shape != (2**self.hidden,):
            raise CapacitasError(
                f"The truth table of {self.hidden} units needs {2**self.hidden} outputs, not {table.size}."
            )
        if table.min() == table.max():
            raise CapacitasError("The output function is constant, so it can store no random labels.")
        outputs = tuple(table.tolist())
        object.__setattr__(self, "function", outputs)
        return Machine(self.wiring if self.hidden > 1 else "tree", TruthTable(self.hidden, outputs))


class WideCommittee(FeedforwardModel):
    """A tree of infinitely many smooth hidden units (theory only).

    Parameters
    ----------
    activation
        relu, erf or quadratic. In Python also any function of the field.
    """

    name: ClassVar[str] = "wide-committee"

    activation: Literal["relu", "erf", "quadratic"] | Callable[[Any], Any] = "relu"

    def check(self) -> None:
        if callable(self.activation):
            object.__setattr__(self, "activation", elementwise(self.activation, "activation"))
