"""``capacitas store`` and ``capacitas recall``."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter

from capacitas.attractor.models import DenseMemory, Hopfield, MemoryModel
from capacitas.attractor.modern import ModernHopfield
from capacitas.cli.options import Options, with_options
from capacitas.cli.output import Json, emit
from capacitas.cli.shared import Flag, ReadingOptions, check_picture
from capacitas.core.errors import CapacitasError
from capacitas.core.model import MODELS
from capacitas.core.patterns import first_occurrences
from capacitas.files.options import AS_IT_IS

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory
    from capacitas.attractor.recall import Recall

_MOST_NAMES = 10
_MOST_TESTED = 5000  # patterns of a softmax memory, each of which is compared with all


@with_options(
    pairwise=Options(Hopfield, "Model hopfield", defaults={"rule": None}),
    dense=Options(DenseMemory, "Model dense-memory"),
    softmax=Options(ModernHopfield, "Model modern-hopfield"),
)
def store(
    patterns: Annotated[list[Path], Parameter(negative=())],
    /,
    *,
    out: Path,
    model: Literal["hopfield", "dense-memory", "modern-hopfield"] = "hopfield",
    resize: str | None = None,
    grey: Flag = False,
    grid: bool | None = None,
    seed: int | None = None,
    json: Json = False,
    reading: ReadingOptions = AS_IT_IS,
    pairwise: dict[str, Any],
    dense: dict[str, Any],
    softmax: dict[str, Any],
) -> None:
    """Store pictures or arrays in a memory, and report how many are stable.

    Parameters
    ----------
    patterns
        Pictures, folders of them, or arrays, tables or text grids.
    out
        The .npz file to save the memory in.
    model
        The kind of memory. hopfield takes the pseudo-inverse rule unless --rule names another.
        modern-hopfield keeps real values, grey levels and colour, and the others keep one bit an entry.
    resize
        Bring all pictures to WIDTHxHEIGHT, such as 64x48.
    grey
        Leave out the colour of pictures, which modern-hopfield would keep.
    grid
        Whether a matrix is one picture, and not one pattern a row. By default its shape decides.
    seed
        Sets which couplings are cut or stuck, and their fixed noise.
    """
    from capacitas.attractor.memory import Memory
    from capacitas.core.text import table
    from capacitas.files.patterns import make_real, make_two_valued, read_values, without_colour
    from capacitas.files.pictures import is_picture, size_text
    from capacitas.files.writing import require_outputs

    network = _model(model, {"hopfield": pairwise, "dense-memory": dense, "modern-hopfield": softmax})
    real, files = isinstance(network, ModernHopfield), _files(patterns)
    require_outputs([out], files)
    colour = real and not grey and all(map(is_picture, files))
    shape = None if resize is None else _shape(resize) + (3,) * colour
    if real and grid is None and len(files) == 1:
        grid = False  # it holds any number of rows
    found = read_values(files, reading, shape=shape, resize=resize is not None, grid=grid, colour=colour)
    if real:
        found = without_colour(found) if colour else found
        rows, levels = make_real(found), list[float | None]()
    else:
        signs, coding, cuts = make_two_valued(found)
        rows, levels = coding.decode(signs), list(cuts)
    memory = Memory(network, rows, seed=seed, names=found.names, shape=found.shape)
    memory.columns, memory.grey_levels = found.columns, tuple(levels) if any(levels) else ()
    stable = memory.stable(_MOST_TESTED if real else None)
    unstable = [found.names[row] for row in np.flatnonzero(~stable)]
    memory.save(out)

    facts = {"patterns": len(memory), "stable": int(stable.sum()), "neurons": memory.size}
    facts |= {"tested": len(stable)} if len(stable) < len(memory) else {}
    cells = facts | {
        "size": size_text(found.shape) * (len(found.shape) > 1),
        "model": network.label,
        "beta": memory.beta and f"{memory.beta:g}",
        "saved": out,
    }
    lines = [table(list(cells), [list(cells.values())])]
    if unstable:
        lines.append(f"Not stable: {_some(unstable)}. {_advice(network)}")
    lines += [memory.note] * bool(memory.note)
    firsts = enumerate(first_occurrences(rows).tolist())
    twins = [f"{found.names[row]} = {found.names[twin]}" for row, twin in firsts if twin != row]
    if twins:
        lines.append(f"The same pattern twice: {_some(twins)}.")
    details = {
        "unstable": unstable,
        "same": twins,
        "note": memory.note,
        "shape": found.shape,
        "beta": memory.beta,
        "model": network.describe(),
    }
    emit("\n".join(lines), facts | details | {"seed": memory.seed, "saved": out}, json)


def _model(name: str, groups: dict[str, dict[str, Any]]) -> MemoryModel:
    given = {kind: {k: v for k, v in options.items() if v is not None} for kind, options in groups.items()}
    for kind, options in given.items():
        if kind != name and options:
            option = "--" + next(iter(options)).replace("_", "-")
            raise CapacitasError(f"{option} is no option of a {name}. Give --model {kind}, or leave it out.")
    usual = {"rule": "pseudo-inverse"} if name == "hopfield" else {}
    return MODELS[name].build(usual | given[name])  # type: ignore[no-any-return]


def _advice(model: MemoryModel) -> str:
    if isinstance(model, ModernHopfield):
        return "Leave out --beta and --similarity." if model.changed() else "Leave out near copies."
    if isinstance(model, Hopfield) and (model.bits or model.stuck) and model.rule.name != "fault-aware":
        return "Store fewer or larger patterns, or use --rule fault-aware."
    weak = isinstance(model, Hopfield) and model.rule.among("hebb", "covariance", "storkey", "willshaw")
    return f"Store fewer or larger patterns{', or use --rule pseudo-inverse' * weak}."


def recall(
    memory: Path,
    cue: Path,
    /,
    *,
    out: Path | None = None,
    known: Annotated[Path | None, Parameter(alias="--mask")] = None,
    clamp: Flag = False,
    plot: Path | None = None,
    resize: Flag = False,
    seed: int | None = None,
    json: Json = False,
    reading: ReadingOptions = AS_IT_IS,
) -> None:
    """Restore a stored pattern from a damaged copy, the cue, and name it.

    Parameters
    ----------
    memory
        A file from `capacitas store`, or a saved memory.
    cue
        A picture, a folder of pictures, or an array, table or grid. NaN, or 0 among ±1, means unknown.
    out
        Where to write the result: a .png for one picture, or an .npy.
    known
        A mask that is white (or 1) where the cue can be trusted and black (or 0) where it is hidden.
    clamp
        Hold the known pixels fixed. By default errors among them are corrected too.
    plot
        Draw the cue, the steps and the result side by side in this file.
    resize
        Bring the cue and the mask to the size of the stored pictures.
    seed
        Sets the order of updates and any thermal or read noise.
    """
    from capacitas.attractor.memory import Memory
    from capacitas.core.text import table
    from capacitas.files.patterns import (
        make_cues,
        make_real,
        make_two_valued,
        masks_for,
        read_values,
        require_format,
        white_level,
        write_patterns,
    )
    from capacitas.files.pictures import drawable
    from capacitas.files.saved import load
    from capacitas.files.writing import atomic, require_outputs

    files = _files([cue])
    require_outputs([out, plot], [memory, known, *files])
    if plot:
        check_picture(plot, [])
    stored = load(memory)
    if not isinstance(stored, Memory):
        raise CapacitasError(f"{memory} holds a feedforward network, not a memory. Use capacitas classify.")
    shape, real = stored.shape or (stored.size,), isinstance(stored.model, ModernHopfield)
    if resize and not drawable(shape):
        raise CapacitasError(f"{memory} holds no pictures, so there is no size for --resize to give.")
    read, colour = partial(read_values, resize=resize, columns=stored.columns), shape[2:] == (3,)
    found, mask = read(files, reading, shape=shape, colour=colour), None
    if known:
        options = reading if known.suffix == cue.suffix else AS_IT_IS
        mask = make_two_valued(read([known], options, shape=shape[:2] if colour else shape))[0] > 0
        mask = mask.repeat(3, axis=1) if colour else mask
    pictured = any(block.picture for block in found.blocks) or (out and out.suffix.lower() == ".png")
    white = white_level(stored.patterns) if real and pictured else 1.0
    if real:
        cues = make_real(found, white)
        mask = masks_for(found, mask) & ~np.isnan(cues)
    else:
        cues = make_cues(found, mask, stored.patterns, stored.grey_levels)
        mask = cues != 0
    mask = None if mask.all() and not known else mask
    if clamp and mask is None:
        raise CapacitasError("--clamp holds the pixels that a mask marks as known, so it needs --known.")
    if out:
        require_format(out, len(cues), shape)
    if plot and len(cues) > 1:
        raise CapacitasError(f"--plot draws one recall, and {cue} holds {len(cues)} cues. Give one.")

    result = stored.recall(
        cues, seed=seed, known=mask, clamp=clamp or mask is None, record="states" if plot else False
    )
    outcomes = [
        {"cue": name} | end | {"status": "faded" if faded else str(status), "steps": int(steps)}
        for name, end, status, steps, faded in zip(
            found.names, _ends(stored, result), result.status, result.steps, result.faded, strict=True
        )
    ]
    if out:
        as_picture = out.suffix.lower() == ".png"
        write_patterns(result.steady_states / white if as_picture else result.steady_states, shape, out)
    if plot:
        from capacitas.plots.recall import plot_recall

        with atomic(plot) as draft:
            plot_recall(result, shape, known=mask, title=f"Reached {_verdict(outcomes[0])}").savefig(draft)
    sparse = isinstance(stored.model, Hopfield) and stored.model.rule.among("covariance", "willshaw")
    keys = ["hits", "false_alarms"] * sparse + ["status", "steps"]
    rows = [[end["cue"], _verdict(end), *(end[key] for key in keys)] for end in outcomes]
    header = ["cue", "reached", *(key.replace("_", " ") for key in keys)]
    emit(table(header, rows), {"cues": outcomes, "seed": result.seed}, json)


def _ends(memory: "Memory", result: "Recall") -> list[dict[str, Any]]:
    """For each cue, the nearest stored pattern, and whether the cue reached it."""
    if not len(memory):
        return [{"reached": None, "nearest": None}] * len(result.steps)
    names = memory.names or [f"pattern {row}" for row in range(len(memory))]
    return list(
        (_real_ends if isinstance(memory.model, ModernHopfield) else _bit_ends)(memory, result, names)
    )


def _real_ends(memory: "Memory", result: "Recall", names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A pattern is reached within a thousandth of its length."""
    for row, state, pattern in zip(
        result.nearest, result.states, memory.patterns[result.nearest], strict=True
    ):
        distance = float(np.linalg.norm(state - pattern))
        reached = distance <= 1e-3 * np.linalg.norm(pattern)
        yield {"reached": names[row] if reached else None, "nearest": names[row], "distance": distance}


def _bit_ends(memory: "Memory", result: "Recall", names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A pattern, or the inverse of one, is reached if no neuron differs."""
    for overlaps, faded, hits, false_alarms in zip(
        memory.overlaps(result.steady_states), result.faded, result.hits, result.false_alarms, strict=True
    ):
        inverse = bool(-overlaps.min() > overlaps.max())
        row = int(overlaps.argmin() if inverse else overlaps.argmax())
        nearest = "the inverse of " * inverse + names[row]
        differing = round(memory.size * (1 - abs(float(overlaps[row]))) / 2)
        yield {
            "reached": None if differing or faded else nearest,
            "nearest": nearest,
            "inverse": inverse,
            "differing": differing,
            "hits": int(hits),
            "false_alarms": int(false_alarms),
        }


def _verdict(end: dict[str, Any]) -> str:
    if end["reached"] or not end["nearest"]:
        return str(end["reached"] or "no named pattern")
    gap = f"at distance {end['distance']:.3g}" if "distance" in end else f"{end['differing']:,} bits off"
    return f"none (nearest: {end['nearest']}, {gap})"


def _files(paths: list[Path]) -> list[Path]:
    from capacitas.files.patterns import list_files
    from capacitas.files.reading import note

    files, others = list_files(paths)
    if others:
        note(f"left out as no pictures: {_some([str(path) for path in others])}.")
    return files


def _shape(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"([1-9]\d{0,8})[xX×]([1-9]\d{0,8})", text)):
        raise CapacitasError(f"--resize takes WIDTHxHEIGHT, such as 64x48, not {text!r}.")
    return int(size[2]), int(size[1])


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
