import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from capacitas.core.errors import CapacitasError
from capacitas.files.options import Reading
from capacitas.files.patterns import make_cues, make_two_valued, read_values

DRAWN = "####\n#..#\n#...\n\n.#..\n.##.\n.#.#\n"
GRIDS = np.array(
    [[[1 if sign == "#" else -1 for sign in row] for row in grid.split()] for grid in DRAWN.split("\n\n")]
)
ROWS = GRIDS.reshape(2, 12)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def text(content):
    return lambda path: path.write_text(content, encoding="utf-8")


AS_GRIDS = {
    "drawn.txt": text("# two shapes\n" + DRAWN),
    "spaces.txt": text(DRAWN.replace(".", " ")),
    "spread.txt": text(DRAWN.replace(".", "- ").replace("#", "X ")),
    "bits.txt": text(DRAWN.replace(".", "0").replace("#", "1")),
    "numbers.txt": text("\n".join(lines(grid, " ") for grid in GRIDS)),
    "numbers.csv": text("\n".join(lines(grid > 0) for grid in GRIDS)),
    "bytes.npy": lambda path: np.save(path, np.uint8(255) * (GRIDS > 0)),
}
AS_ROWS = {
    "savetxt.txt": lambda path: np.savetxt(path, ROWS),
    "packed.txt.gz": lambda path: np.savetxt(path, ROWS),
    "commas.dat": text(lines(ROWS)),
    "double-spaced.csv": text(lines(ROWS).replace("\n", "\n\n")),
    "minus.csv": text(lines(ROWS).replace("-", "−")),
    "one-and-two.csv": text(lines(1 + (ROWS > 0))),
    "vectors.txt": text("\n".join(lines(row[:, None]) for row in ROWS)),
    "index.csv": pd.DataFrame(ROWS).to_csv,
    "header.csv": lambda path: pd.DataFrame(ROWS).to_csv(path, index=False),
    "sheet.xlsx": pd.DataFrame(ROWS).to_excel,
    "frame.parquet": pd.DataFrame(ROWS).add_prefix("p").to_parquet,
    "variables.mat": lambda path: savemat(path, {"xi": ROWS, "N": 12}),
}


@pytest.mark.parametrize("name", AS_GRIDS | AS_ROWS)
def test_patterns_as_people_save_them(tmp_path, name):
    (AS_GRIDS | AS_ROWS)[name](tmp_path / name)
    found = read_values([tmp_path / name])
    assert found.shape == ((3, 4) if name in AS_GRIDS else (12,))
    assert np.array_equal(make_two_valued(found)[0], ROWS)
    for shape in ((3, 4), (12,)):
        assert np.array_equal(make_cues(read_values([tmp_path / name], shape=shape), None, ROWS, ()), ROWS)


def test_files_of_one_shape_are_grids_only_if_their_rows_would_be_too_many(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, grid in zip(files, GRIDS, strict=True):
        path.write_text(lines(grid))
    assert [read_values(files, grid=grid).shape for grid in (None, False)] == [(3, 4), (4,)]
    for path in files:
        path.write_text(lines(np.tile(ROWS, (2, 1))))
    assert [read_values(files, grid=grid).shape for grid in (None, True)] == [(12,), (4, 12)]


def test_patterns_in_columns_are_asked_about(tmp_path):
    (path := tmp_path / "columns.csv").write_text("flag,step\n" + lines(ROWS.T))
    with pytest.raises(CapacitasError, match="--transpose"):
        read_values([path])
    found = read_values([path], Reading(transpose=True))
    assert found.names == ("flag", "step") and np.array_equal(make_two_valued(found)[0], ROWS)


def test_a_matlab_stack_has_its_patterns_last(tmp_path):
    savemat(tmp_path / "stack.mat", {"P": np.moveaxis(GRIDS, 0, -1)})
    found = read_values([tmp_path / "stack.mat"], Reading(transpose=True))
    assert found.shape == (3, 4) and np.array_equal(make_two_valued(found)[0], ROWS)


def test_a_question_mark_in_a_drawing_is_unknown(tmp_path):
    (path := tmp_path / "cue.txt").write_text("####\n#..?\n????\n")
    (cue,) = make_cues(read_values([path], shape=(3, 4)), None, ROWS, ())
    assert np.array_equal(cue, ROWS[0] * (np.arange(12) < 7))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DRAWN.replace("#..#", "#.#"), "row 2: it should be 4 of # and ."),
        (DRAWN + "....\n", "differ in height"),
        ("1,-1,1,1\n1,-1,0,-1\n", "has 3 values, such as 0 at entry 3 of pattern 2"),
        ("1,-1,1,1\n1,-l,1,-1\n", "row 2, column 2"),
    ],
)
def test_a_slip_is_refused_with_its_place(tmp_path, content, message):
    (path := tmp_path / "patterns.txt").write_text(content)
    with pytest.raises(CapacitasError, match=message):
        make_two_valued(read_values([path]))
