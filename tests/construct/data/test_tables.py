"""Files as people keep them give the dataset that the clean file gives, or an error that names the way out."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imsave
from scipy.io import wavfile

from popgate.construct import InputError, TableOptions, load_dataset, load_labelled, load_ports, make_dataset, to_ports
from popgate.construct.data.tables import options as limits

NAMES = ["count", "größe", "town", "verdict"]
ROWS = [
    [
        str(1000 + n * 737 % 900),
        f"{(n * 53 % 41 - 9) / 8:.3f}"[:-1],
        ["Köln", "Oslo", "Bonn"][n % 3],
        ["no", "yes"][n % 2],
    ]
    for n in range(30)
]
FRAME = pd.DataFrame(ROWS, columns=NAMES).astype({"count": int, "größe": float})


def text(rows=(NAMES, *ROWS), between=",", cell=str, end="\n"):
    return "".join(between.join(map(cell, row)) + end for row in rows)


def comma(cell):
    return cell.replace(".", ",")


def zipped(content, others=()):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in "table.csv", *others:
            archive.writestr(name, content)
    return file.getvalue()


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(file, sheets):
    with pd.ExcelWriter(file) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)


def open_document():
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))

    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        return f'<table:table-cell office:value-type="{kind}"><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [NAMES, *FRAME.values])
    sheet = f'<office:spreadsheet><table:table table:name="data">{rows}</table:table></office:spreadsheet>'
    body = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", body)
    return file.getvalue()


@pytest.fixture
def put(tmp_path):
    def put(content):
        path = tmp_path / f"table {len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


def facts(data):
    return data.fields, data.ports.tolist(), data.classes, data.targets.tolist(), data.label


def test_the_clean_file(put):
    data = load_dataset(put(text()))
    assert [(f.name, f.kind) for f in data.fields] == [("count", "integer"), ("größe", "real"), ("town", "category")]
    assert data.ports[:, 0].tolist() == [int(row[0]) for row in ROWS]
    assert data.ports[:3, 2].tolist() == [1, 2, 0]
    assert (data.label, data.classes, data.targets[:3].tolist()) == ("verdict", ("no", "yes"), [0, 1, 0])
    assert data.ports.flags.f_contiguous
    assert data.ports.dtype == np.int16


ARFF = "% note\n@relation r\n@attribute count integer\n@attribute größe real\n@attribute town {Köln,Oslo,Bonn}\n"
FORMS = {
    "semicolons": lambda: text(between=";", cell=comma),
    "quoted decimal commas": lambda: text(cell=lambda cell: f'"{comma(cell)}"'),
    "tabs": lambda: text(between="\t"),
    "bars": lambda: text(between="|"),
    "aligned": lambda: text(between=" ", cell=lambda cell: cell.rjust(9)),
    "blanks and decimal commas": lambda: text(between="  ", cell=comma),
    "stray spaces": lambda: text(between=" , ", end=" \n"),
    "space before quote": lambda: text(between=", ", cell=lambda cell: f'"{cell}"'),
    "crlf": lambda: text(end="\r\n"),
    "cr": lambda: text(end="\r"),
    "trailing separator": lambda: text(end=",\n"),
    "trailing separator below the header": lambda: text([NAMES]) + text(ROWS, end=",\n"),
    "byte-order mark": lambda: text().encode("utf-8-sig"),
    "utf-16": lambda: text(between="\t").encode("utf-16"),
    "windows": lambda: text().encode("cp1252"),
    "decomposed accents": lambda: text().replace("ö", "o\u0308"),
    "title": lambda: "Survey of 2024, spring\n\n" + text(),
    "padded title": lambda: "Survey;;;\nDate;1.2.2024;;\n;;;\n" + text(between=";", cell=comma),
    "a long title with spaces": lambda: "".join(f"note {n}: a thing\n" for n in range(12)) + text(),
    "blanks and quotes": lambda: text(between=" \t ", cell=lambda cell: f'" {cell}"'),
    "sep line": lambda: "sep=;\n" + text(between=";"),
    "commented header": lambda: "# " + text(between=" "),
    "empty rows": lambda: text([NAMES, *ROWS[:4], [], [""] * 4, ["  "], *ROWS[4:], []]),
    "units": lambda: text([NAMES, ["-", "cm", "", ""], *ROWS]),
    "totals": lambda: text([NAMES, *ROWS, ["Total", "35.5", "", ""]]),
    "thousands": lambda: text([NAMES, *([f'"{int(row[0]):,}"', *row[1:]] for row in ROWS)]),
    "whole numbers with a point": lambda: text([NAMES, *([row[0] + ".0", *row[1:]] for row in ROWS)]),
    "minus sign": lambda: text().replace("-", "−"),
    "row index": lambda: FRAME.to_csv(),
    "gzip": lambda: gzip.compress(text().encode()),
    "bzip2": lambda: bz2.compress(text().encode()),
    "quick bzip2": lambda: bz2.compress(text().encode(), 1),
    "zip from a Mac": lambda: zipped(text(), ["__MACOSX/", "__MACOSX/._table.csv"]),
    "utf-32": lambda: text().encode("utf-32"),
    "ods": open_document,
    "joined files": lambda: text([NAMES, *ROWS[:9], NAMES, *ROWS[9:]]),
    "xz": lambda: lzma.compress(text().encode()),
    "zip": lambda: zipped(text()),
    "parquet": lambda: saved(FRAME.set_axis(range(90, 30, -2)).astype({"town": "category"}).to_parquet),
    "xlsx": lambda: saved(lambda file: workbook(file, {"notes": pd.DataFrame({"about": []}), "data": FRAME})),
    "arff with a tight brace": lambda: ARFF + '@attribute verdict{ "yes" , "no" }\n@data\n' + text(ROWS),
    "arff with dates": lambda: (
        ARFF
        + '@attribute day DATE "yyyy-MM-dd"\n@attribute verdict {yes,no}\n@data\n'
        + text([*row[:3], f"2024-01-0{1 + n % 7}", row[3]] for n, row in enumerate(ROWS))
    ),
    "hexadecimal": lambda: text([NAMES, *([hex(int(row[0])), *row[1:]] for row in ROWS[:5]), *ROWS[5:]]).replace(
        "-", "−"
    ),
    "arff": lambda: ARFF + "@attribute verdict {yes,no}\n@data\n" + text(ROWS),
    "npy": lambda: saved(lambda f: np.save(f, FRAME.to_records(False, {"town": "U4", "verdict": "U3"}))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(form, put):
    clean, path = load_dataset(put(text())), put(FORMS[form]())
    assert facts(load_dataset(path)) == facts(clean)
    assert facts(load_labelled(clean, path)) == facts(clean)
    assert to_ports(clean, path, every_row=False).tolist() == clean.ports.tolist()


def test_frames_and_arrays_read_as_files(put):
    clean = load_dataset(put(text()))
    assert facts(load_dataset(FRAME)) == facts(make_dataset(FRAME[NAMES[:3]], FRAME["verdict"])) == facts(clean)
    numeric = FRAME[NAMES[:2]].to_numpy()
    arrays = put(saved(lambda file: np.savez(file, X=numeric, y=clean.targets)))
    for data in load_dataset(arrays), make_dataset(np.ascontiguousarray(numeric), clean.targets):
        assert (data.ports.tolist(), data.classes) == (clean.ports[:, :2].tolist(), ("0", "1"))
    assert to_ports(clean, [[1737, 0.5, "Oslo"]])[0, [0, 2]].tolist() == [1737, 2]


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [2, 3], [0, 1, 3]])
def test_a_first_data_row_is_kept(columns, put):
    assert len(load_dataset(put(text([[row[c] for c in columns] for row in ROWS])))) == len(ROWS)


@pytest.mark.parametrize(("word", "missing"), [("None", ()), (".", ()), ("lost", ("lost",))])
def test_a_first_row_of_missing_values_is_not_taken_for_units(word, missing, put):
    model, options = load_dataset(FRAME[["count", "größe", "verdict"]]), TableOptions(missing=missing)
    path = put(text([NAMES[:2], [word, word], *(row[:2] for row in ROWS)]))
    assert len(load_ports(model, path, options)) == 1 + len(ROWS)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("op,v\navg,1\nmax,20\nsum,3\n", 3),
        ("op,v\navg,1\nmax,20\nTotal,\n", 3),
        ("op,v\n,\navg,1\n,\n\nmax,2\n,\n", 4),
        ("op,v\navg,1\n,2\n,\n , \n\n,", 2),
        (",\navg,1\nmax,2\n", 3),
        ("op,v\n,\nmax,\n", 2),
        ("Report\n,\navg,1\nmax,2\n", 2),
        ("op;v\n-;-\n" + "avg;1\n" * 5, 6),
    ],
)
def test_every_new_row_gets_an_answer_but_for_empty_ones_at_the_end(content, rows, put):
    model = load_dataset({"op": ["avg", "max", "sum"], "v": [1, 20, 3], "label": list("aba")})
    assert len(load_ports(model, put(content))) == rows


def test_a_blank_line_in_a_single_column_is_a_missing_value(put):
    model = load_dataset({"v": [1, None, 3], "label": list("aba")})
    assert load_ports(model, put("v\n1\n\n3\n"))[:, 0].tolist() == [1, 4, 3]
    assert load_ports(model, put("\n1\n3\n"))[:, 0].tolist() == [4, 1, 3]


@pytest.mark.parametrize(("form", "cell"), [("units", "cm"), ("totals", "Total")])
def test_new_rows_of_units_or_totals_are_refused_by_their_cell(form, cell, put):
    with pytest.raises(InputError, match=cell):
        load_ports(load_dataset(FRAME), put(FORMS[form]()))


def test_new_rows_with_points_between_thousands_are_not_taken_for_dates():
    with pytest.raises(InputError, match="--decimal"):
        to_ports(load_dataset({"v": [1, 2], "label": list("ab")}), {"v": ["16.777.216"]})


def test_a_new_row_that_counts_up_never_vanishes(put):
    model = load_dataset({"u": [0, 1], "v": [1, 3], "w": [2, 0], "label": ["a", "b"]})
    path = put("0,1,2\n1,3,0\n")
    with pytest.raises(InputError, match="--no-header"):
        load_ports(model, path)
    assert load_ports(model, path, TableOptions(header=False)).tolist() == [[0, 1, 2], [1, 3, 0]]
    numbered = load_dataset(put("0,1,2,3\n0,1,2,a\n1,3,0,b\n"))
    assert load_ports(numbered, path).tolist() == [[1, 3, 0]]


@pytest.mark.parametrize("name", ["<count>", "<a b", "<5"])
def test_a_name_may_start_like_markup(name, put):
    assert load_dataset(put(text().replace("count", name))).fields[0].name == name


def test_the_encoding_may_name_its_byte_order_mark(put):
    path = put(text().encode("utf-8-sig"))
    assert facts(load_dataset(path, options=TableOptions(encoding="utf-8-sig"))) == facts(load_dataset(FRAME))


def test_sparse_arff_has_zeros_and_first_categories_and_exact_numbers(put):
    kinds = {"a": "NUMERIC", "'b c'": "integer", "d": "{v,u}", "class": "{no,yes}"}
    header = "@relation r\r\n" + "".join(f"@attribute {name} {kind}\r\n" for name, kind in kinds.items())
    data = load_dataset(put(f"{header}@data\r\n{{0 {2**53 + 1},2 u,3 yes}}\r\n{{}}\r\n{{1 1.5}}\r\n"))
    assert (data.ports[:, 0].tolist(), data.ports[:, 2].tolist()) == ([2**53 + 1, 0, 0], [0, 1, 1])
    assert data.ports[2, 1] / 2 ** data.fields[1].fraction_bits == pytest.approx(1.5, abs=0.25)
    assert data.targets.tolist() == [1, 0, 0]


def test_headers_that_are_hard_to_see(put):
    assert load_dataset(put(text([row[2:] for row in [NAMES, *ROWS]]))).label == "verdict"
    joined = load_dataset(put(2 * text([row[2:] for row in [NAMES, *ROWS]])))
    assert (len(joined), joined.classes) == (2 * len(ROWS), ("no", "yes"))
    assert len(load_dataset(put(text([["1", "2", "3", "4"], *ROWS])))) == len(ROWS)
    data = load_dataset(put(text([["400", "410", "class"], *([*row[:2], row[3]] for row in ROWS)])))
    assert [field.name for field in data.fields] == ["400", "410"]


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (text([["1000", "oops", "Oslo", "no"], *ROWS]), "--no-header", TableOptions(header=False, missing="oops")),
        (text([["400", "410", "Oslo", "kind"], *ROWS]), "--header", TableOptions(header=True)),
        (text([NAMES, *ROWS, ["oops", *ROWS[0][1:]]]), "row 31 has 'oops'.*--missing", TableOptions(missing="oops")),
        ("a;b\n1.250;x\n2.500;y\n", "--decimal", TableOptions(decimal=",")),
        ('a,b\n"1,250",x\n"2,500",y\n17,y\n', "--decimal", TableOptions(decimal=".")),
        ("a;b\n" + "16.777.216;x\n16.777.217;y\n" * 5, "'16.777.216'.*--decimal", TableOptions(decimal=",")),
        ("1,2\n" + text(ROWS), "--skip-rows", TableOptions(skip_rows=1)),
        (text().replace("Köln", "Ѓ").replace("öß", "").encode("cp1251"), "--encoding", TableOptions(encoding="cp1251")),
        (text(between=":"), "--delimiter", TableOptions(delimiter=":")),
        (lambda: saved(lambda f: workbook(f, {"a": FRAME, "b": FRAME})), "--sheet", TableOptions(sheet="b")),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_names_the_option_that_settles_it(content, message, options, put):
    path = put(content() if callable(content) else content)
    with pytest.raises(InputError, match=message):
        load_dataset(path)
    assert load_dataset(path, options=options).fields[0].kind == "integer"


BAD = {
    "no rows": "",
    "header but no rows": text([NAMES]),
    "got 3: 1000,-1.12,Köln;": text([NAMES, *ROWS, ROWS[0][:3]]),
    "4 columns, got 2": text([NAMES, *ROWS, ROWS[0][:2]], between=" "),
    "4 columns, got 5": text([NAMES, *ROWS[:2], [*ROWS[0], "x"], *ROWS]),
    "never closed": text([NAMES, *ROWS[:20], [*ROWS[0][:3], '"no'], *ROWS]),
    "ended before": gzip.compress(text().encode())[:-20],
    "Parquet": b"PAR1 and no more",
    "ARFF": ARFF + "@data\n1,2,100%\n",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(100),
    "an image": saved(lambda file: imsave(file, np.eye(4))),
    "sound": saved(lambda file: wavfile.write(file, 8000, np.arange(-500, 500, dtype=np.int16))),
    "binary data": b"\x08\x08\x12\x81\x00\x9d\xdc" * 9,
    "sktime": "@problemName Bump\n@data\n" + "0.1,0.2:0\n" * 9,
    "JSON": '[{"a": 1, "b": 2}]',
    "markup": FRAME.to_html(),
    "LIBSVM": "".join(f"{n % 2} 1:{n % 7} 2:{n % 3}\n" for n in range(30)),
    "unpack it": zipped(text(), ["notes.txt"]),
    "pickle": saved(lambda file: np.save(file, np.array([[{}, 1]], object))),
    "not plain numbers": text([NAMES, *([f"{row[0]} kg", *row[1:]] for row in ROWS)]),
    "only one class": text([NAMES, *ROWS[::2]]),
    "measurement.*'town', 'verdict' could be it": text([[*row[2:], *row[:2]] for row in [NAMES, *ROWS]]),
    "cannot read": bytes(range(256)),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files_get_one_line(message, put):
    with pytest.raises(InputError, match=message) as error:
        load_dataset(put(BAD[message]))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"])
def test_size_limits(limit, put, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        load_dataset(put(text()))


def test_limits_on_classes_and_categories():
    rows = np.arange(10_000)
    with pytest.raises(InputError, match="1,001 classes, and the limit is 1,000"):
        load_dataset({"a": rows % 7, "b": rows % 1001})
    with pytest.raises(InputError, match="4,097 categories, and the limit is 4,096"):
        load_dataset({"a": [f"c{n % 4097}" for n in rows], "b": rows % 2})


def test_choosing_the_label(put):
    n = np.arange(40)
    columns = {"a": n % 3, "Class": n % 2, "b": n % 5, "name": [f"row{i}" for i in n]}
    assert load_dataset(columns).label == "Class"
    assert load_dataset(columns, ignore="class").label == "b"
    assert [load_dataset(columns, label).label for label in ("A", 3, "-4")] == ["a", "b", "a"]
    assert load_dataset(put(text([[row[3], *row[:2]] for row in ROWS]))).label == "column1"
    with pytest.raises(InputError, match="no column 'z'"):
        load_dataset(columns, "z")


@pytest.mark.parametrize(
    "labels", [("01", "02", "10"), ("1.0", "2.0"), ("-1", "+1"), ("EU", "NA", "None"), ("2", "10")]
)
def test_labels_keep_their_spelling(labels, put):
    data = load_dataset(
        put("x,label\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels * 2)) + "9,\n9,?\n")
    )
    assert (data.classes, len(data)) == (labels, 2 * len(labels))


def test_identifiers_go_and_measurements_stay(caplog, put):
    n, rng = np.arange(50), np.random.default_rng(0)
    gone = {"PatientID": rng.permutation(50) * 7, "ticket": [f"T-{i}" for i in n], "row": n}
    kept = {"income": rng.permutation(50) * 997 + 9000, "site_id": n % 3, "humid": rng.permutation(50)}
    assert [field.name for field in load_dataset({**kept, **gone, "label": n % 2}).fields] == list(kept)
    assert "'PatientID', 'ticket', 'row'" in caplog.text
    assert len(load_dataset({**gone, "label": n % 2}, fields={"row": "u8"}).fields) == 1
    for first, fields in (n + 1, 1), (84200 + 13 * n, 1), (kept["income"], 2):
        assert len(load_dataset(put(text(zip(first, n % 5, n % 2, strict=True)))).fields) == fields


def test_columns_are_matched_by_name_or_else_by_position(put):
    data = load_dataset(put(text()))
    turned = [[row[2], "extra", row[1], row[0]] for row in [[name.upper() for name in NAMES], *ROWS]]
    for rows in turned, ROWS, [row[:3] for row in ROWS], [[row[3], *row[:3]] for row in ROWS]:
        assert load_ports(data, put(text(rows))).tolist() == data.ports.tolist()
    for rows in turned[:2], ROWS[:1]:
        assert load_ports(data, put(text(rows))).tolist() == data.ports[:1].tolist()
    with pytest.raises(InputError, match=r"lacks the model's column.* 'town'"):
        load_ports(data, put(text([row[:2] for row in [NAMES, *ROWS]])))
    with pytest.raises(InputError, match="cannot tell which"):
        load_ports(data, put(text([[*row[:3], "7"] for row in ROWS])))


def test_a_file_with_no_header_may_lose_its_label_but_not_shift(put):
    rows = [[row[0], row[3], row[1], "0"] for row in ROWS]
    data = load_dataset(put(text(rows)), 2, ignore=[4])
    assert load_ports(data, put(text(rows))).tolist() == data.ports.tolist()
    assert load_ports(data, put(text([row[:2] for row in ROWS]))).tolist() == data.ports.tolist()
    with pytest.raises(InputError, match="cannot tell which"):
        load_ports(data, put(text([[row[0], *row[2:]] for row in rows])))


def test_labels_of_other_rows(put):
    data = load_dataset(put(text()))
    path = put(text([NAMES, [*ROWS[0][:3], "YES"], [*ROWS[0][:3], "maybe"], ROWS[0]]))
    with pytest.raises(InputError, match="'maybe'"):
        load_labelled(data, path)
    assert load_labelled(data, path, new_classes=True).targets.tolist() == [1, 2, 0]


@pytest.mark.parametrize("notation", ["{:.18e}", "{:.3E}", "{:+.2f}"])
def test_a_number_is_the_same_class_or_category_in_any_notation(notation, put):
    values = [-1, 0, 0.1, 1, 250]
    data = load_dataset(put(text([["kind", "label"], *zip(values, values, strict=True)])), fields={"kind": "category"})
    again = load_labelled(data, put(text([["kind", "label"], *([notation.format(value)] * 2 for value in values)])))
    assert (again.targets.tolist(), again.ports.tolist()) == ([0, 1, 2, 3, 4], data.ports.tolist())


def test_weights_come_from_a_column():
    columns = {"x": [1, 2, 900, 3], "kind": list("abab"), "w": [1, 2.5, 0, 1]}
    data = load_dataset(columns, weight="w")
    assert (data.label, data.weights.tolist(), data.fields[0].width) == ("kind", [1, 2.5, 1], 2)
    with pytest.raises(InputError, match="data row 2 has -1"):
        load_dataset({**columns, "w": [1, -1, 1, 1]}, weight="w")
