import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from capacitas.core.errors import CapacitasError
from capacitas.files import delimited, reading
from capacitas.files.tables import read_inputs, read_table

CLEAN = "größe,weight,kind\n1.5,2000.25,007\n-3.25,4,+1\n0.5,12,café\n"
INPUTS = [[1.5, 2000.25], [-3.25, 4], [0.5, 12]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Samples, May\n\n" + CLEAN,
    "padded title": "Samples,,\n,,\n" + CLEAN,
    "export details": "Exported,2024\nRows,3\n\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty column": CLEAN.replace(",", ",,"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "savetxt": "# " + CLEAN,
    "all at once": "\ufeffsep=;\nMessung, Mai, Labor, Nord\n\n" + GERMAN.replace("\n", ";\r\n;;;\r\n"),
}


@pytest.fixture
def saved(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it(saved, form):
    table = read_table(saved(AS_SAVED[form]), label="kind")
    assert table.inputs.tolist() == INPUTS
    assert table.columns == ("größe", "weight")
    assert table.labels.tolist() == ["007", "+1", "café"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for(saved, encoding):
    path = saved(CLEAN, encoding=encoding)
    with pytest.raises(CapacitasError, match="give its encoding"):
        read_table(path, label="kind")
    assert read_table(path, label="kind", encoding=encoding).labels[2] == "café"


@pytest.mark.parametrize(
    "text", ["1.5,2\n3,4.5\n", "1,5;2\n3;4,5\n", "Title\n1.5\t2\n3\t4.5\n", "1,5;2,0\n3,0;4,5\n"]
)
def test_a_table_without_a_header_keeps_its_first_row(saved, text):
    assert read_inputs(saved(text)).tolist() == [[1.5, 2], [3, 4.5]]


def test_columns_go_by_number_where_they_have_no_name(saved):
    table = read_table(saved("1,3,a\n3,4,b\n"), label="3", ignore=["1"])
    assert (table.inputs.tolist(), table.labels.tolist(), table.columns) == ([[3], [4]], ["a", "b"], None)


def test_numbers_as_column_names(saved):
    assert read_table(saved("400,410,kind\n1,2,a\n"), label="kind").columns == ("400", "410")
    path = saved("0,1,2,3\n5,6,7,8\n")
    with pytest.raises(CapacitasError, match="names or data"):
        read_inputs(path)
    assert [len(read_inputs(path, header=header)) for header in (True, False)] == [1, 2]


def test_columns_are_matched_by_name(saved):
    table = read_table(saved("note,B,a\nx,1,2\n,3,4\n"), columns=["a", "b"])
    assert table.inputs.tolist() == [[2, 1], [4, 3]]


def test_a_column_of_booleans_is_two_valued(saved):
    assert read_inputs(saved("a,b\nTrue,2\nFALSE,3\n")).tolist() == [[1, 2], [0, 3]]


def test_labels_keep_quotes_separators_and_words_for_nothing(saved):
    table = read_table(saved('x,y\n1,"a, ""b"""\n1,"c\nd"\n2,NA\n3,null\n4,#1\n5,\'q\'\n'), label="y")
    assert table.labels.tolist() == ['a, "b"', "c\nd", "NA", "null", "#1", "'q'"]


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", 'it\'s "a"?.csv', "A.CSV", "x=1.txt"])
def test_a_file_name_is_no_pattern(saved, name):
    saved("a\n9\n", "a1.csv")
    assert read_inputs(saved("a\n1\n", name)).tolist() == [[1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T\n\na,b,y\n1,2,x\n\n3,,x\n", "row 6, column 'b': the cell is empty"),
        ("a,b,y\n1,2,x\n,4,x\n", "row 3, column 'a': the cell is empty"),
        ("a,b,y\n1,2,x\n3,n/a,x\n", "row 3, column 'b': 'n/a' is not a finite number"),
        ("a,b,y\n1,2,x\n3,TRUE,x\n", "row 3, column 'b': 'TRUE'"),
        ("a,b,y\n1,NaN,x\n3,4,x\n", "row 2, column 'b': 'NaN'"),
        ("a,b,y\n1,1e999,x\n3,4,x\n", "row 2, column 'b': '1e999'"),
        ("a,b,y\n1,2,x\n#3,4,x\n5,6,x\n", "row 3, column 'a': '#3'"),
        ("a,b,y\n1,red,x\n3,blue,x\n", "--ignore 'b'"),
        ("a,b,y\n1,2,x\n3,4\n5,6,x\n", "row 3, column 'y': the label is empty"),
        ("a,b,y\n1,2,x\n3,4,5,x\n5,6,x\n7,8,x\n", "row 3: it has more cells"),
        ('a,b,y\n1,"2,5",x\n', "only in a file separated by semicolons"),
        ("a\tb\ty\n1,5\t2\tx\n", "only in a file separated by semicolons"),
        ("a;b;y\n1,5;2;x\n2;1.234;x\n", "row 3: a number has a point"),
        ("a;b;y\n1.234,5;2;x\n", "thousands"),
        ("a,a,y\n1,2,x\n", "column 2 repeats the name 'a'"),
        (",a,y\n0,2,x\n1,3,x\n", "column 1 has values but no name"),
        ("a,b,yy\n1,2,x\n", "no column 'y'. Did you mean 'yy'"),
        ("a,b,y\n", "no rows"),
        ('a,y\n1,"x\n2,z\n3,"w"\n4,x\n', "row 2: a quote is not closed"),
        ("", "empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(saved, text, message):
    with pytest.raises(CapacitasError, match=message):
        read_table(saved(text), label="y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,x,3\n4,5,6\n7,8,9\n", "row 1: .* names or data"),
        ("1,2\n4,5,6\n7,8,9\n", "row 1: it has 2 cells"),
        ("a,b\n4,5,6\n7,8,9\n", "row 1: it has 2 cells"),
        ("1 2\n3 4\n", "Separate columns"),
    ],
)
def test_a_doubtful_first_row_is_not_dropped(saved, text, message):
    with pytest.raises(CapacitasError, match=message):
        read_inputs(saved(text))


@pytest.mark.parametrize("row", ["1,x,2", "1,x,2,3,4,5", "1,x,,,5", "1", "oops,x", '1,"x'])
def test_a_bad_row_far_down_is_found(saved, row):
    with pytest.raises(CapacitasError, match=r"30002|quote"):
        read_table(saved("a,y\n" + "1,x\n" * 30_000 + row + "\n1,x\n"), label="y")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("top", ["", "a,b,y\n", '\n"A\ntitle"\n\na,b,y\n', 'A 5" title\n,,\na,b,y\n\n'])
def test_no_row_of_a_large_file_is_lost(saved, top, end):
    body = "".join(f"{row},0.{row:0200},007\n" + "\n" * (row % 9999 == 1) for row in range(27_000))
    table = read_table(saved((top + body).replace("\n", end)), label="3")
    assert table.inputs[:, 0].tolist() == list(range(27_000)) and set(table.labels) == {"007"}


def test_the_decimal_mark_may_first_show_far_down(saved):
    top = "a;b\n" + "1;2\n" * 400_000
    assert read_inputs(saved(top + "  \n1.5;2\n"))[-2:].tolist() == [[1, 2], [1.5, 2]]
    assert read_inputs(saved(top + "1,5;2\n"))[-1, 0] == 1.5
    with pytest.raises(CapacitasError, match="row 400003: a number has a point, but row 2 has"):
        read_inputs(saved(top.replace("1;", "1,5;1\n1;", 1) + "1.500;2\n"))


@given(
    arrays(float, (4, 3), elements=st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(",;\t")
)
def test_numbers_come_back_exactly(tmp_path_factory, values, separator):
    path = tmp_path_factory.mktemp("exact") / "table.csv"
    text = "\n".join(separator.join(map(repr, row)) for row in values.tolist())
    path.write_text(text.replace(".", ",") if separator == ";" else text)
    assert np.array_equal(read_inputs(path), values)


def test_numpy_files(tmp_path):
    X, y = np.arange(6, dtype=np.float32).reshape(3, 2), np.array(["a", "b", "a"])
    np.save(tmp_path / "t.npy", X)
    np.savez(tmp_path / "t.npz", X=X, y=y, ids=np.arange(3))
    np.savez(tmp_path / "columns.npz", b=X[:, 1], a=X[:, 0])
    np.save(tmp_path / "records.npy", np.rec.fromarrays(X.T[::-1], names="b,a"))
    assert read_table(tmp_path / "t.npy", label="2").labels.tolist() == [1, 3, 5]
    table = read_table(tmp_path / "t.npz", label="y")
    assert np.array_equal(table.inputs, X) and np.array_equal(table.labels, y)
    for name in ("columns.npz", "records.npy"):
        assert np.array_equal(read_table(tmp_path / name, columns=["a", "b"]).inputs, X)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"X": [[1, 2], [3, np.nan]], "y": [0, 1]}, "column 2, row 2: nan"),
        ({"X": [[1], [3]], "y": [0, np.nan]}, "column 'y', row 2: nan"),
        ({"X": [[1], [3]], "y": [0, 1, 1]}, "3 values for 2 rows"),
        ({"X": [["a"], ["b"]], "y": [0, 1]}, "real numbers"),
        ({"A": [[1, 2]], "B": [[1, 2]], "y": [0]}, "several arrays"),
        ({"X": [[1]], "y": np.array([{}])}, "could run code"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, content, message):
    np.savez(tmp_path / "t.npz", **content)
    with pytest.raises(CapacitasError, match=message):
        read_table(tmp_path / "t.npz", label="y")


def test_files_that_are_no_tables(tmp_path, saved):
    for path, message in [
        (tmp_path / "none.csv", "No such file"),
        (tmp_path, "Is a directory"),
        (saved(CLEAN, "t.xlsx"), "Save the table as CSV"),
        (saved(CLEAN, "t.npy"), "not an .npy"),
    ]:
        with pytest.raises(CapacitasError, match=message):
            read_inputs(path)


def test_size_limits(tmp_path, saved, monkeypatch):
    with pytest.raises(CapacitasError, match="100,001 columns"):
        read_inputs(saved("1," * delimited.MAX_COLUMNS + "1\n"))
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    np.savez_compressed(tmp_path / "small.npz", X=np.zeros((1000, 10)))
    assert (tmp_path / "small.npz").stat().st_size < 10_000
    for path in (tmp_path / "small.npz", saved("1,2\n" * 5000)):
        with pytest.raises(CapacitasError, match="the limit is"):
            read_inputs(path)
