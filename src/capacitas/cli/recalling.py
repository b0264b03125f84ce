"""``capacitas store`` and ``capacitas recall``."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from capacitas.attractor.models import Hopfield
from capacitas.cli.options import Options, with_options
from capacitas.cli.output import Json, emit
from capacitas.cli.shared import Flag, ReadingOptions, check_picture
from capacitas.core.errors import CapacitasError
from capacitas.files.options import AS_IT_IS

if TYPE_CHECKING:
    from capacitas.attractor.memory import Memory
    from capacitas.attractor.recall import Recall

_MOST_NAMES = 10


@with_options(model=Options(Hopfield, "Model", defaults={"rule": "pseudo-inverse"}))
def store(
    patterns: Annotated[list[Path], Parameter(negative=())],
    /,
    *,
    out: Path,
    resize: str | None = None,
    grid: bool | None = None,
    seed: int | None = None,
    json: Json = False,
    reading: ReadingOptions = AS_IT_IS,
    model: dict[str, Any],
) -> None:
    """Store pictures or arrays in a memory, and report how many are stable.

    Parameters
    ----------
    patterns
        Pictures, folders of them, or two-valued arrays, tables or text grids.
    out
        The .npz file to save the memory in.
    resize
        Bring all pictures to WIDTHxHEIGHT, such as 64x48.
    grid
        Whether a matrix is one picture, and not one pattern a row. By default its shape decides.
    seed
        Sets the dilution and the static noise.
    """
    from capacitas.attractor.memory import Memory
    from capacitas.core.text import table
    from capacitas.files.patterns import make_two_valued, read_values
    from capacitas.files.pictures import size_text
    from capacitas.files.writing import require_outputs

    network, files = Hopfield.build(model), _files(patterns)
    require_outputs([out], files)
    shape = None if resize is None else _shape(resize)
    found = read_values(files, reading, shape=shape, resize=resize is not None, grid=grid)
    rows, coding, levels = make_two_valued(found)
    memory = Memory(network, coding.decode(rows), seed=seed, names=found.names, shape=found.shape)
    memory.columns, memory.grey_levels = found.columns, tuple(levels) if any(levels) else ()
    unstable = [name for name, stable in zip(found.names, memory.stable(), strict=True) if not stable]
    memory.save(out)

    facts = {"patterns": len(memory), "stable": len(memory) - len(unstable), "neurons": memory.size}
    cells = facts | {
        "size": size_text(found.shape) * (len(found.shape) > 1),
        "model": network.label,
        "saved": out,
    }
    lines = [table(list(cells), [list(cells.values())])]
    if unstable:
        fix = "" if network.rule == "pseudo-inverse" else ", or use --rule pseudo-inverse"
        lines.append(f"Not stable: {_some(unstable)}. Store fewer or larger patterns{fix}.")
    lines += [memory.note] * bool(memory.note)
    first: dict[bytes, int] = {}
    twins = [
        f"{found.names[row]} = {found.names[twin]}"
        for row, signs in enumerate(rows)
        if (twin := first.setdefault(signs.tobytes(), row)) != row
    ]
    if twins:
        lines.append(f"The same pattern twice: {_some(twins)}.")
    details = {
        "unstable": unstable,
        "same": twins,
        "note": memory.note,
        "shape": found.shape,
        "model": network.describe(),
    }
    emit("\n".join(lines), facts | details | {"seed": memory.seed, "saved": out}, json)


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
    """Restore a stored pattern from a cue, and name it.

    Parameters
    ----------
    memory
        A file from `capacitas store`, or a saved memory.
    cue
        A picture, a folder of pictures, or a two-valued array, table or grid. 0 among ±1 means unknown.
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
        Sets the order of updates and any thermal noise.
    """
    from capacitas.attractor.memory import Memory
    from capacitas.core.text import table
    from capacitas.files.patterns import (
        make_cues,
        make_two_valued,
        read_values,
        require_format,
        write_patterns,
    )
    from capacitas.files.saved import load
    from capacitas.files.writing import atomic, require_outputs

    files = _files([cue])
    require_outputs([out, plot], [memory, known, *files])
    if plot:
        check_picture(plot, [])
    stored = load(memory)
    if not isinstance(stored, Memory):
        raise CapacitasError(f"{memory} holds a feedforward network, not a memory. Use capacitas classify.")
    shape = stored.shape or (stored.size,)
    if resize and len(shape) != 2:
        raise CapacitasError(f"{memory} holds no pictures, so there is no size for --resize to give.")
    read = partial(read_values, shape=shape, resize=resize, columns=stored.columns)
    found, mask = read(files, reading), None
    if known:
        mask = make_two_valued(read([known], reading if known.suffix == cue.suffix else AS_IT_IS))[0] > 0
    cues = make_cues(found, mask, stored.patterns, stored.grey_levels)
    mask = None if cues.all() and not known else cues != 0
    if clamp and mask is None:
        raise CapacitasError("--clamp holds the pixels that a mask marks as known, so it needs --known.")
    if out:
        require_format(out, len(cues), shape)
    if plot and len(cues) > 1:
        raise CapacitasError(f"--plot draws one recall, and {cue} holds {len(cues)} cues. Give one.")

    result = stored.recall(
        cues, seed=seed, known=mask, clamp=clamp or mask is None, record="states" if plot else False
    )
    outcomes = [{"cue": name} | end for name, end in zip(found.names, _ends(stored, result), strict=True)]
    if out:
        write_patterns(result.steady_states, shape, out)
    if plot:
        from capacitas.plots.recall import plot_recall

        with atomic(plot) as draft:
            plot_recall(result, shape, known=mask, title=f"Reached {_verdict(outcomes[0])}").savefig(draft)
    rows = [[end["cue"], _verdict(end), end["status"], end["steps"]] for end in outcomes]
    emit(table(["cue", "reached", "status", "steps"], rows), {"cues": outcomes, "seed": result.seed}, json)


def _ends(memory: "Memory", result: "Recall") -> list[dict[str, Any]]:
    """For each cue, the nearest stored pattern or inverse of one. It is reached if no neuron differs."""
    names = memory.names or [f"pattern {row}" for row in range(len(memory))]
    ends = []
    for overlaps, status, steps, faded in zip(
        memory.overlaps(result.steady_states), result.status, result.steps, result.faded, strict=True
    ):
        inverse = bool(-overlaps.min() > overlaps.max())
        row = int(overlaps.argmin() if inverse else overlaps.argmax())
        nearest = "the inverse of " * inverse + names[row]
        differing = round(memory.size * (1 - abs(float(overlaps[row]))) / 2)
        ends.append(
            {
                "reached": None if differing or faded else nearest,
                "nearest": nearest,
                "inverse": inverse,
                "differing": differing,
                "status": "faded" if faded else str(status),
                "steps": int(steps),
            }
        )
    return ends


def _verdict(end: dict[str, Any]) -> str:
    return str(end["reached"] or f"none (nearest: {end['nearest']}, {end['differing']:,} bits off)")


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
