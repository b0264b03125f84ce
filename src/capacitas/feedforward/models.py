"""The feedforward models."""

from __future__ import annotations

import pkgutil
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from capacitas.core.arrays import two_valued
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model
from capacitas.core.registry import Choice
from capacitas.core.spec import Positive
from capacitas.feedforward.activations import ACTIVATIONS, Activation
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.outputs import MAX_TABLE_UNITS, Product, TruthTable, Vote, sign_rows
from capacitas.feedforward.smooth import Readout, SmoothMachine
from capacitas.feedforward.threshold import ThresholdUnit
from capacitas.feedforward.weights import WEIGHT_SETS, WeightSet
from capacitas.feedforward.wiring import WIRINGS, Wiring

Hidden = Annotated[int, Field(ge=1, le=1_000_001)]


class MachineModel(Model):
    """A feedforward model of threshold units with weights to learn. A subclass needs only `machine`.

    Attributes
    ----------
    machine
        The `Machine` that theory and learners look at: a wiring, an output function and a weight set.

    Examples
    --------
    >>> class Both(cap.Output):
    ...     def __call__(self, signs):
    ...         return signs.min(axis=1)
    >>> class AndGate(cap.MachineModel):
    ...     machine = cap.Machine("tree", Both(hidden=2))
    >>> round(cap.predict(AndGate(), "rs").alpha, 4)
    1.8334
    """

    @property
    def stores_zero_rows(self) -> bool:  # type: ignore[override]
        return self.machine.intercept

    @cached_property
    @abstractmethod
    def machine(self) -> Machine:
        """The internal form, which is all that theory and learners look at."""

    def check(self) -> None:
        self.machine  # noqa: B018 - building it refuses ties and constant outputs

    def theories(self) -> Sequence[Any]:
        """Smooth units and constrained weights have their own calculations, under the usual levels."""
        machine = self.machine
        if type(machine) in (SmoothMachine, ThresholdUnit) or machine.weight_type.among(
            "non-negative", "ternary", "levels"
        ):
            return pkgutil.resolve_name("capacitas.feedforward.theory.networks:theories_of")(machine)  # type: ignore[no-any-return]
        return super().theories()

    @classmethod
    def build_for_table(cls, options: Mapping[str, Any]) -> Any:
        # The order of a table's columns means nothing, so a tree's blocks would be arbitrary.
        return cls.build({"wiring": "full", **options} if "wiring" in cls.defaults() else options)

    def weights_per_input(self, size: int | None = None) -> float:
        machine = self.machine
        if machine.laid_out is machine:
            return machine.hidden // machine.blocks
        size = size or self.default_size
        return machine.hidden * machine.inputs_per_unit(size) / size

    @property
    def default_size(self) -> int:
        """About 300 weights, and at least 20 for each unit."""
        machine = self.machine
        per_unit = max(20, round(300 / machine.hidden))
        if machine.weight_type == "binary":
            per_unit |= 1  # an odd number of ±1 terms cannot sum to zero
        return machine.wiring.size(machine.hidden, per_unit)


class Perceptron(MachineModel):
    """One threshold unit.

    It answers a pattern x with the sign of w·x, for weights w.

    Parameters
    ----------
    margin
        How far a pattern must lie on the right side of the unit's plane, as w·x/|w|. It may be negative.
    weight_type
        The values that weights may take. Binary ones are ±1.
    intercept
        Whether a real constant is learned and added to w·x. Without it the plane passes through the origin.

    Examples
    --------
    >>> round(cap.predict(cap.Perceptron()).alpha, 3)
    2.0
    >>> round(cap.predict(cap.Perceptron(weight_type="binary")).alpha, 3)
    0.833
    """

    margin: float = 0.0
    weight_type: Choice[WeightSet] = Choice(WEIGHT_SETS, "real")
    intercept: bool = False

    @cached_property
    def machine(self) -> Machine:
        return Machine("tree", Vote(1), 0.0, self.margin, self.weight_type, self.intercept)


class Purkinje(MachineModel):
    """A neuron with non-negative weights and the threshold 1, as a model of the cerebellum's Purkinje cell.

    It fires if w·x exceeds 1. Give it inputs of 0 and 1 through the patterns' coding_level, which is the
    share of ones. Their label_bias sets how often it must fire.

    Parameters
    ----------
    margin
        How far w·x must lie above or below the threshold, as a share of the threshold.

    References
    ----------
    Brunel, Hakim, Isope, Nadal and Barbour (2004), Optimal information storage and the distribution of
    synaptic weights: perceptron versus Purkinje cell, Neuron 43, 745–757.

    Examples
    --------
    >>> patterns = cap.Patterns(coding_level=0.5)
    >>> found = cap.predict(cap.Purkinje(margin=0.05), patterns=patterns, size=400)
    >>> round(found.alpha, 3), round(found.silent, 3)
    (0.479, 0.679)
    """

    margin: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @cached_property
    def machine(self) -> Machine:
        return ThresholdUnit("tree", Vote(1), 1.0, self.margin, "non-negative")


class Committee(MachineModel):
    """Hidden threshold units that vote on the output.

    Each unit votes with the sign of its field, w·x/|w|, and the majority is the answer. A tie must be
    impossible, so equal votes need an odd number of units or an output threshold.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.
    votes
        The positive weight of each unit's vote. By default each has one.
    hidden_threshold
        A unit votes +1 if its field w·x/|w| exceeds this.
    output_threshold
        The answer is +1 if the votes, each counted as + or −, add up to more than this.
    margin
        A unit's vote counts for a label only if its field is this far beyond the threshold.
    weight_type
        The values that weights may take. Binary ones are ±1.
    intercept
        Whether each unit learns a real constant that is added to w·x.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Storage capacity and learning algorithms for
    two-layer neural networks.

    Examples
    --------
    >>> round(cap.predict(cap.Committee(hidden=3), "1rsb").alpha, 3)
    3.146
    """

    hidden: Hidden
    wiring: Choice[Wiring] = Choice(WIRINGS, "tree")
    votes: tuple[Positive, ...] | None = None
    hidden_threshold: float = 0.0
    output_threshold: float = 0.0
    margin: float = 0.0
    weight_type: Choice[WeightSet] = Choice(WEIGHT_SETS, "real")
    intercept: bool = False

    @cached_property
    def machine(self) -> Machine:
        if self.intercept and self.hidden_threshold:
            raise CapacitasError("An intercept is a learned hidden_threshold. Give one of the two.")
        votes, threshold = self.votes, self.output_threshold
        if votes is not None and len(votes) != self.hidden:
            raise CapacitasError(f"votes has {len(votes)} entries. Give one for each of {self.hidden} units.")
        if votes is not None and len(set(votes)) == 1:
            threshold = round(threshold / votes[0], 12)
            votes = None
        output = Vote(self.hidden, votes, threshold)
        return Machine(
            self.wiring, output, self.hidden_threshold, self.margin, self.weight_type, self.intercept
        )


class Parity(MachineModel):
    """Hidden threshold units whose signs are multiplied.

    The answer is +1 if an even number of units say −1, so any one unit can change it.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.

    References
    ----------
    Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), Storage capacity and learning algorithms for
    two-layer neural networks.

    Examples
    --------
    >>> round(cap.predict(cap.Parity(hidden=3), "1rsb").alpha, 3)
    4.998
    """

    hidden: Hidden
    wiring: Choice[Wiring] = Choice(WIRINGS, "tree")

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.wiring, Product(self.hidden) if self.hidden > 1 else Vote(1))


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

    Examples
    --------
    >>> xor = cap.BooleanMachine(2, lambda signs: -signs[0] * signs[1])
    >>> round(cap.predict(xor, "rs").alpha, 2)
    5.5
    """

    name: ClassVar[str] = "boolean"

    hidden: Annotated[int, Field(ge=1, le=MAX_TABLE_UNITS)]
    function: tuple[float | bool, ...] | Callable[[tuple[int, ...]], Any]
    wiring: Choice[Wiring] = Choice(WIRINGS, "tree")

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
        return Machine(self.wiring, TruthTable(self.hidden, outputs))


class TwoLayer(MachineModel):
    """Smooth hidden units, such as ReLU or tanh, and a weighted sum of their outputs.

    The answer is sign(φ(Wx + intercepts)·readout − output_threshold), for the units' curve φ and weights W.

    Parameters
    ----------
    hidden
        The number of hidden units, K.
    activation
        The curve φ of a unit. In Python also any function of the field.
    wiring
        In a tree each unit reads its own block of the inputs. With full wiring each reads them all.
    readout
        The weights of the second layer. Fixed ones are +1 for a curve with φ(−h) = −φ(h), and else +1 and −1
        in turn. Each unit's weights and intercept then have length 1 together, since their length would
        act as a gain.
    intercept
        Whether the units' intercepts and the output threshold are learned, or are zero.
    weight_type
        The values that the first layer's weights may take.

    Examples
    --------
    >>> X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    >>> cap.learn(cap.TwoLayer(hidden=4), X, y, seed=0).predict(X).tolist()
    [0, 1, 1, 0]
    >>> round(cap.predict(cap.TwoLayer(4, wiring="tree", readout="fixed", intercept=False)).alpha, 2)
    2.47
    """

    hidden: Hidden
    activation: Choice[Activation] = Choice(ACTIVATIONS, "relu")
    wiring: Choice[Wiring] = Choice(WIRINGS, "full")
    readout: Literal["learned", "fixed"] = "learned"
    intercept: bool = True
    weight_type: Choice[WeightSet] = Choice(WEIGHT_SETS, "real")

    @cached_property
    def machine(self) -> Machine:
        output = Readout(self.hidden, self.activation, self.readout == "learned")
        output.weights  # noqa: B018 - finding them refuses a curve that is constant or not finite
        return SmoothMachine(self.wiring, output, weight_type=self.weight_type, intercept=self.intercept)


class WideCommittee(Model):
    """A tree of infinitely many smooth hidden units (theory only).

    Each unit reads its own block of the inputs, and the answer is whether their summed output is above its
    mean.

    Parameters
    ----------
    activation
        The curve of a unit. In Python also any function of the field.
    margin
        How far the summed activity must lie on the right side of its mean, in its standard deviations
        over random inputs. It may be negative.

    Examples
    --------
    >>> round(cap.predict(cap.WideCommittee("relu"), "rs").alpha, 3)
    2.934
    """

    activation: Choice[Activation] = Choice(ACTIVATIONS, "relu")
    margin: float = 0.0

    def weights_per_input(self, size: int | None = None) -> float:
        return 1
