import bz2
import gzip
import lzma
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import io, sparse

from capacitas.core.errors import CapacitasError
from capacitas.files import delimited, reading
from capacitas.files.options import Reading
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
    "single spaces": CLEAN.replace(",", " "),
    "aligned with spaces": "".join(f"   {line}\n" for line in CLEAN.replace(",", "    ").splitlines()),
    "aligned with tabs": CLEAN.replace(",", "\t").replace("\t", "\t\t", 3),
    "spaces under a long title": "The samples of last May\n" + CLEAN.replace(",", " "),
    "savetxt with spaces": "# run 3, seed 7\n# " + CLEAN.replace(",", " "),
    "remarks after spaces": CLEAN.replace(",", " ").replace("+1", "+1 # odd"),
    "comments": "# a, b, c, d, e\n" * 150 + CLEAN.replace("+1\n", '+1\n# a 5" one, 2, 3, 4\n#end\n'),
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "thousands commas": CLEAN.replace("2000.25", '"2,000.25"'),
    "thousands points": GERMAN.replace("2000", "2.000"),
    "thousands spaces": GERMAN.replace("2000", "2\u202f000"),
    "unicode minus": CLEAN.replace("-", "−"),
    "pandas's index": "".join(map("{},{}\n".format, ["", 7, 0, 3], CLEAN.splitlines())),
    "pandas's index, read and written again": "".join(
        map("{},{}\n".format, [",Unnamed: 0", "0,7", "1,0", "2,3"], CLEAN.splitlines())
    ),
    "R's row numbers": "".join(map("{}{}\n".format, ["", '"4",', '"9",', '"2",'], CLEAN.splitlines())),
    "R's row names": "".join(
        map("{}{}\n".format, ["", "p ", "q ", "r "], CLEAN.replace(",", " ").splitlines())
    ),
    "R under a title": "Report\nMade,today\n\n"
    + "".join(map("{}{}\n".format, ["", "1,", "2,", "3,"], CLEAN.splitlines())),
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


def as_r_writes(separator, row_names, last_cells, quote='"'):
    """The table of R's write.table: a header with no cell above the row names."""
    rows = [["'a'", "'b'", "'note'"]]
    rows += [[f"'{name}'", f"{at}.5", "7", last_cells[at]] for at, name in enumerate(row_names)]
    return "".join(separator.join(row).replace("'", quote) + "\n" for row in rows)


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize(("row_names", "last"), [("123", ""), ("492", ""), ("pqr", "''"), ("pqr", "NA")])
def test_r_s_names_stay_over_their_columns_when_the_last_is_empty(saved, separator, row_names, last):
    path = saved(as_r_writes(separator, row_names, [last] * 3))
    table = read_table(path, Reading(ignore=["note"]))
    assert (table.columns, table.inputs.tolist()) == (("a", "b"), [[0.5, 7], [1.5, 7], [2.5, 7]])
    with pytest.raises(CapacitasError, match="column 'note': the cell is missing"):
        read_table(path)


def test_r_s_last_column_may_be_mostly_empty(saved):
    table = read_table(saved(as_r_writes("\t", "123", ["4", "", ""])), Reading(skip_missing=True))
    assert (table.columns, table.inputs.tolist()) == (("a", "b", "note"), [[0.5, 7, 4]])


def test_r_s_table_of_only_words_keeps_its_header(saved):
    table = read_table(saved('"cap" "y"\n"p" "x" "u"\n"q" "x" "v"\n"r" "b" "u"\n"s" "b" "v"\n'), label="y")
    assert (table.columns, table.labels.tolist()) == (("cap",), ["u", "v", "u", "v"])


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("row_names", ["123", "492", "pqr", ("1.0", "2.0", "3.0")])
def test_row_names_or_a_spare_separator_is_asked_about(saved, separator, row_names):
    text = as_r_writes(separator, row_names, [""] * 3, quote="")
    with pytest.raises(CapacitasError, match=r"row 1: .* as R writes .* spare separator"):
        read_table(saved(text))
    assert read_table(saved("id" + separator + text), columns=["a"]).inputs[0] == 0.5
    assert read_table(saved(text.replace("\n", separator + "\n", 1)), columns=["b"]).inputs[0] == 0.5


def test_a_space_after_each_row_is_no_cell_and_the_reader_says_so(saved, capsys):
    assert read_table(saved("step x\n5 0.5 \n9 1.5 \n"), columns=["x"]).inputs.tolist() == [[0.5], [1.5]]
    assert "as R writes" in capsys.readouterr().err


def test_a_space_after_rows_that_could_be_named_is_refused_with_advice_that_works(saved):
    rows = "1 0.5 \n2 1.5 \n3 2.5 \n"
    with pytest.raises(CapacitasError, match="spare space, end the header with one too"):
        read_table(saved("step x\n" + rows), columns=["x"])
    assert read_table(saved("step x \n" + rows), columns=["x"]).inputs.ravel().tolist() == [0.5, 1.5, 2.5]


def test_a_spare_separator_after_rows_that_have_no_names(saved):
    assert read_table(saved("a,b\n1.5,2,\n2.5,3,\n"), columns=["a"]).inputs.tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for(saved, encoding):
    path = saved(CLEAN, encoding=encoding)
    with pytest.raises(CapacitasError, match="give its encoding"):
        read_table(path, label="kind")
    assert read_table(path, Reading(encoding=encoding), label="kind").labels[2] == "café"


@pytest.mark.parametrize(
    "text", ["1.5,2\n3,4.5\n", "1,5;2\n3;4,5\n", "Title\n1.5\t2\n3\t4.5\n", "1,5;2,0\n3,0;4,5\n"]
)
def test_a_table_without_a_header_keeps_its_first_row(saved, text):
    assert read_inputs(saved(text)).tolist() == [[1.5, 2], [3, 4.5]]


def test_columns_go_by_number_where_they_have_no_name(saved):
    table = read_table(saved("1,3,a\n3,4,b\n"), Reading(ignore=["1"]), label="3")
    assert (table.inputs.tolist(), table.labels.tolist(), table.columns) == ([[3], [4]], ["a", "b"], None)


def test_numbers_as_column_names(saved):
    assert read_table(saved("400,410,kind\n1,2,a\n"), label="kind").columns == ("400", "410")
    path = saved("0,1,2,3\n5,6,7,8\n")
    with pytest.raises(CapacitasError, match="names or data"):
        read_inputs(path)
    assert [len(read_inputs(path, Reading(header=header))) for header in (True, False)] == [1, 2]


def test_a_saved_network_s_names_show_a_header_of_numbers(saved):
    assert read_table(saved("410,400\n1.5,2\n"), columns=["400", "410"]).inputs.tolist() == [[2, 1.5]]
    assert read_table(saved("0,1,2,3\n5,6,7,8\n"), columns=list("0123")).inputs.tolist() == [[5, 6, 7, 8]]
    with pytest.raises(CapacitasError, match="names or data"):
        read_table(saved("0,1\n1,1\n0,0\n"), columns=["0", "1"])
    assert len(read_table(saved("1,2\n3.5,4\n"), Reading(keep=["1"]), label="2").inputs) == 2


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
        ("T\n\na,b,y\n1,2,x\n\n3,,x\n", "row 6, column 'b': the cell is missing"),
        ("a,b,y\n1,2,x\n,4,x\n", "row 3, column 'a': the cell is missing"),
        ("a,b,y\n1,2,x\n3,n/a,x\n", "row 3, column 'b': the cell is missing .'n/a'"),
        ("a,b,y\n1,2,x\n3,TRUE,x\n", "row 3, column 'b': 'TRUE'"),
        ("a,b,y\n1,NaN,x\n3,4,x\n", "row 2, column 'b': the cell is missing"),
        ("a,b,y\n1,1e999,x\n3,4,x\n", "row 2, column 'b': '(inf|1e999)' is not a finite"),
        ("a,b,y\n1,2,x\n#3,4,x\n5,6,x\n", "row 3, column 'a': '#3'"),
        ("a,b,y\n1,2,x\n3,4o,x\n5,2,x\n", "row 3, column 'b': '4o' is not a finite"),
        ("a,b,y\n1,2,x\n3,l,x\n5,l,x\n", "row 3, column 'b': 'l' is not a finite"),
        ("a,b,y\n1,5 kg,x\n3,5 kg,x\n", "'5 kg' is not a finite"),
        ("a,b,y\n1,2,Fern\n3,4,fern\n", "row 3, column 'y': 'fern' is nearly 'Fern'"),
        ("a,b,y\n1,2,>50K\n3,4,>50K.\n", "is nearly"),
        ("a,b,y\n1,2,1\n3,4,NA\n", "row 3, column 'y': the label is missing"),
        ("a\tb\ty\n1\t\tx\n3\t4\tx\n", "row 2, column 'b': the cell is missing"),
        ("a,b,y\n1,2,x\n3,4\n5,6,x\n", "row 3, column 'y': the label is missing"),
        ("a,b,y\n1,2,x\n3,4,5,x\n5,6,x\n7,8,x\n", "row 3: it has more cells"),
        ('a,b,y\n1,"2,500",x\n', "2,500 could be a fraction or mean 2500"),
        ("a\tb\ty\n1,500\t2\tx\n", "1,500 could be"),
        ("a;b;y\n1,5;2;x\n2;1.234;x\n", "row 3, column 'b': 1.234 could be"),
        ("a;b;y\n1.5;2;x\n2;1,234;x\n", "row 3, column 'b': 1,234 could be"),
        ("a;y\n950;x\n1.200;x\n", "row 3, column 'a': 1.200 could be"),
        ("a;y\n1,5;x\n2,5;x\n1.5;x\n", "row 4, column 'a': '1.5' has another decimal mark"),
        ("a,a,y\n1,2,x\n", "column 2 repeats the name 'a'"),
        ("a,,y\n0,2,x\n1,3,x\n", "column 2 has values but no name"),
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
        ("a b y\n1 2 Iris nova\n5 4 Iris nova\n", "row 1: it has 3 cells"),
        ("1,2,3,4\n2.5,6,7,8\n9,8,7,6\n", "names or data"),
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
@pytest.mark.parametrize(
    "top",
    [
        "",
        "a,b,y\n",
        "\n# one, two\n\n#\nTitle\na,b,y\n",
        '# 5"\n',
        '\n"A\ntitle"\n\na,b,y\n',
        'A 5" title\n,,\na,b,y\n\n',
    ],
)
def test_no_row_of_a_large_file_is_lost(saved, top, end):
    body = "".join(f"{row},0.{row:0200},007\n" + "\n" * (row % 9999 == 1) for row in range(27_000))
    table = read_table(saved((top + body).replace("\n", end)), Reading(keep=["1"]), label="3")
    assert table.inputs[:, 0].tolist() == list(range(27_000)) and set(table.labels) == {"007"}


def test_the_decimal_mark_may_first_show_far_down(saved):
    top = "a;b\n" + "1;2\n" * 400_000
    assert read_inputs(saved(top + "  \n1.5;2\n"))[-2:].tolist() == [[1, 2], [1.5, 2]]
    assert read_inputs(saved(top + "1,5;2\n"))[-1, 0] == 1.5
    with pytest.raises(CapacitasError, match=r"row 400003, column 'a': 1\.500 could be"):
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
        ({"X": [[1, 2], [3, np.nan]], "y": [0, 1]}, "row 2, column 2: the cell is missing"),
        ({"X": [[1], [3]], "y": [0, np.nan]}, "row 2, column 'y': the label is missing"),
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
        (saved(CLEAN, "t.json"), "Save the table as CSV"),
        *((saved(CLEAN, f"t.{suffix}"), "damaged, or no") for suffix in ("xlsx", "parquet", "mat", "gz")),
        (saved(CLEAN, "t.npy"), "not an .npy"),
    ]:
        with pytest.raises(CapacitasError, match=message):
            read_inputs(path)


def test_size_limits(tmp_path, saved, monkeypatch):
    with pytest.raises(CapacitasError, match="100,001 columns"):
        read_inputs(saved("1," * delimited.MAX_COLUMNS + "1\n"))
    monkeypatch.setattr(reading, "MAX_BYTES", 50_000)
    zeros = pd.DataFrame(np.zeros((3000, 5))).add_prefix("x")
    np.savez_compressed(tmp_path / "small.npz", X=zeros)
    io.savemat(tmp_path / "small.mat", {"X": zeros.to_numpy()}, do_compression=True)
    zeros.to_csv(tmp_path / "small.gz")
    zeros.to_parquet(tmp_path / "small.parquet")
    zeros[:500].to_excel(tmp_path / "small.xlsx")
    packed = list(tmp_path.glob("small.*"))
    assert len(packed) == 5 and all(path.stat().st_size < 50_000 for path in packed)
    for path in (*packed, saved("1,2\n" * 15_000)):
        with pytest.raises(CapacitasError, match="the limit is"):
            read_inputs(path)


def test_a_stray_cell_far_out_in_a_workbook_is_refused_before_loading(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(CapacitasError, match="GB of memory"):
        read_inputs(tmp_path / "t.xlsx")


FRAME = pd.DataFrame(INPUTS, columns=["größe", "weight"]).assign(kind=["007", "+1", "café"])


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["weighed in", 2024]}).to_excel(book, sheet_name="about", index=False)
        FRAME.to_excel(book, sheet_name="samples", startrow=2, startcol=1)


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(GERMAN.encode())),
    "t.bz2": lambda path: path.write_bytes(bz2.compress(CLEAN.encode())),
    "t.data.xz": lambda path: path.write_bytes(lzma.compress(CLEAN.encode())),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "notes.xlsx": workbook,
    "t.parquet": FRAME.to_parquet,
    "index.parquet": FRAME.set_index("kind").to_parquet,
    "typed.parquet": FRAME.astype({"weight": "Float64", "größe": str, "kind": "category"}).to_parquet,
    "t.mat": lambda path: io.savemat(path, {"X": INPUTS, "kind": FRAME["kind"].to_numpy(object)}),
    "struct.mat": lambda path: io.savemat(path, {"s": {"data": INPUTS, "kind": list(FRAME["kind"]), "n": 3}}),
    "sparse.mat": lambda path: io.savemat(path, {"A": sparse.csc_array(INPUTS), "kind": list(FRAME["kind"])}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name, label="kind")
    assert (table.inputs.tolist(), table.labels.tolist()) == (INPUTS, ["007", "+1", "café"])
    assert table.columns == (None if name.endswith(".mat") else ("größe", "weight"))


def test_a_workbook_s_whole_labels_stay_whole(tmp_path):
    pd.DataFrame({"a": [1.234, 950], "b": ["1,5", "2"], "y": [1, 2]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    table = read_table(tmp_path / "t.xlsx", Reading(decimal="comma"), label="y")
    assert (table.inputs.tolist(), table.labels.tolist()) == ([[1.234, 1.5], [950, 2]], ["1", "2"])


@pytest.mark.parametrize("separator", "\t;")
def test_labels_may_hold_commas_and_spaces(saved, separator):
    text = "1.5;oak, red, 2, 3\n2;type 1 2\n3;elm, old, 4, 5\n".replace(";", separator)
    table = read_table(saved(text), label="2")
    assert table.labels.tolist() == ["oak, red, 2, 3", "type 1 2", "elm, old, 4, 5"]


@pytest.mark.parametrize(("decimal", "value"), [("point", 1.2), ("comma", 1200)])
def test_the_decimal_mark_settles_a_doubt(saved, decimal, value):
    assert read_inputs(saved("a;b\n950;1\n1.200;2\n"), Reading(decimal=decimal))[:, 0].tolist() == [
        950,
        value,
    ]


@pytest.mark.parametrize(
    "text", ["a,b\n950,1\n1.200,2\n", "a;b\n9.500;1\n1.200;2\n", "a;b\n950;1\n1,200;2\n"]
)
def test_three_decimals_are_a_fraction_where_nothing_speaks_against_it(saved, text):
    assert read_inputs(saved(text))[1, 0] == 1.2


@pytest.mark.parametrize("separator", ",;\t")
def test_spaces_that_group_thousands_do_not_separate(saved, separator):
    assert read_inputs(saved("1 200,2\n1 300,3\n".replace(",", separator))).tolist() == [[1200, 2], [1300, 3]]


def test_a_header_that_counts_the_columns(saved, capsys):
    table = read_table(saved("1,2,3\n2.5,4,a\n3.5,5,b\n"), label="3")
    assert table.labels.tolist() == ["a", "b"] and "--no-header" in capsys.readouterr().err
    assert read_inputs(saved(",400,410\n0,2.5,4\n1,3.5,5\n")).tolist() == [[2.5, 4], [3.5, 5]]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("n", range(12)), (None, range(1, 13)), ("Sample ID", range(90, 30, -5)), ("who", "abcdefghijkl")],
)
def test_an_index_is_no_input(saved, capsys, name, cells):
    text = f"{name},x\n" * bool(name) + "".join(f"{cell},0.5\n" for cell in cells)
    assert read_inputs(saved(text)).tolist() == [[0.5]] * 12
    assert "names or numbers the rows" in capsys.readouterr().err


def test_whole_numbers_that_do_not_count_the_rows_are_an_input(saved):
    assert read_inputs(saved("age,x\n" + "".join(f"{20 + row},1\n" for row in range(12)))).shape == (12, 2)


def test_one_number_is_one_label(saved):
    path = saved("x,y\n1,1\n1,1.0\n1,+1\n1,01\n1,1.1\n1,1.10\n")
    assert read_table(path, label="y").labels.tolist() == ["1", "1", "1", "01", "1.1", "1.10"]
    assert len(set(read_table(path, Reading(keep=["y"]), label="y").labels)) == 6


def test_categories_become_inputs_as_pandas_makes_them(tmp_path):
    frame = pd.DataFrame({"soil": ["sand", "clay", "none", "clay"] * 2, "x": 0.5, "zone": [7, 3] * 4})
    frame.to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", Reading(categories=["zone"]))
    expected = pd.concat([pd.get_dummies(frame["soil"]), frame["x"], pd.get_dummies(frame["zone"])], axis=1)
    assert np.array_equal(table.inputs, expected.to_numpy(float))
    assert table.categories == {0: ("clay", "none", "sand"), 2: ("3", "7")}


def test_a_table_of_only_categories_keeps_its_first_row(saved):
    rows = "p,x,s\ne,x,y\ne,b,s\np,x,y\n"
    assert [len(read_inputs(saved(top + rows))) for top in ("", "kind,cap,skin\n")] == [4, 4]


def test_rows_with_a_missing_cell_can_be_skipped(saved):
    path = saved("a,b,y\n?,u,x\n1,u,x\n\n2,NA,x\n3,v,\n4,v,z\n,v,z\n")
    table = read_table(path, Reading(skip_missing=True), label="y")
    assert (table.inputs.tolist(), table.labels.tolist()) == ([[1, 1, 0], [4, 0, 1]], ["x", "z"])
    assert table.skipped.tolist() == [1, 4, 5, 7]
    with pytest.raises(CapacitasError, match="'1o' is not a finite number"):
        read_inputs(saved("a,b\n1,2\n1o,3\n"), Reading(skip_missing=True))


def test_a_table_on_its_side(saved, tmp_path):
    FRAME.T.to_csv(tmp_path / "t.csv", header=False)
    FRAME.T.to_excel(tmp_path / "t.xlsx", header=False)
    np.savez(tmp_path / "t.npz", X=np.transpose(INPUTS), kind=list(FRAME["kind"]))
    for name in ("t.csv", "t.xlsx", "t.npz"):
        table = read_table(tmp_path / name, Reading(transpose=True), label="kind")
        assert (table.inputs.tolist(), table.labels.tolist()) == (INPUTS, ["007", "+1", "café"])


@pytest.mark.parametrize(("name", "option"), [("t.csv", {"sheet": "a"}), ("t.npy", {"header": False})])
def test_an_option_that_cannot_apply_is_refused(saved, name, option):
    with pytest.raises(CapacitasError, match="does not apply"):
        read_inputs(saved(CLEAN, name), Reading(**option))
