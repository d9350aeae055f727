import pytest

CLEAN = "id,name,price,day,zip\n1,Zoë,1234.5,2024-01-15,01234\n2,Bo,-2.25,2024-02-03,90210\n"
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2024-01-15", first).replace("2024-02-03", second)


SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "excel unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "notepad big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "all at once": (
        "Sales;;;;\n;;;;\n" + SEMICOLONS.replace(".", ",").replace("\n", "\n;;;;\n")
    ).encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1234,5", "1.234,5"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales;;;;\n;;;;\n" + SEMICOLONS,
    "export details": "Exported,2024-05-01\nBy,finance\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "full-width digits": CLEAN.replace("1234.5", "１２３４．５"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "($2.25)"),
    "units": CLEAN.replace("zip\n", "zip\n-,,EUR,(UTC),\n"),
    "units and formats": CLEAN.replace("zip\n", "zip\nid,text,deg C,YYYY-MM-DD,n/a\n"),
    "units of its own": CLEAN.replace("zip\n", "zip\nserial,,NOK per head,,\n"),
    "no units": CLEAN.replace("zip\n", "zip\n-,,-,,\n"),
    "whole numbers from a data frame": CLEAN.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
    "day first": dated("15/01/2024", "03/02/2024"),
    "month first": dated("1/15/24", "2/3/24"),
    "dots": dated("15.01.2024", "03.02.2024"),
    "month names": dated('"January 15, 2024"', "3-Feb-24"),
}


def test_tables_as_people_save_them_give_the_clean_profile(ask):
    files = {"clean.csv": CLEAN} | {f"{name}.CSV": text for name, text in SAVED.items()}
    clean, *others = ask(files).result["tables"]
    types = [column["type"] for column in clean["columns"]]
    assert types == ["BIGINT", "VARCHAR", "DOUBLE", "DATE", "VARCHAR"]
    assert len(others) == len(SAVED)
    for table in others:
        assert (table["row_count"], table["columns"]) == (2, clean["columns"]), table["file"]


LAYOUTS = {
    "size,n\nM,n/a\nL,1\nS,2\n": (3, ["size", "n"]),
    "a,b\nbroken,\n1,2\n3,4\n": (3, ["a", "b"]),
    "city,a,b\nOslo,low,high\nRome,1,2\nBern,3,4\n": (3, ["city", "a", "b"]),
    "price\n1,5\n2,5\n": (2, ["price"]),
    "name\nBo\nSmith, J\nAl\n": (3, ["name"]),
    "a,b\nx|y,1\nz|w,2\n": (2, ["a", "b"]),
    "a,b\n1\n2\n3\n": (3, ["a", "b"]),
    "Title\nland,2019,2020\nx,1,2\n": (1, ["land", "2019", "2020"]),
    "size,sex\nL,m\nM,f\n": (2, ["size", "sex"]),
    "name,kg\nBo,t\nAl,70\nCy,80\n": (3, ["name", "kg"]),
    "Title\n\na,b\n1,2\n": (1, ["a", "b"]),
    "Exported,2024-05-01\nBy,finance\n\na,b\n1,2\n3,4\n": (2, ["a", "b"]),
    "a,b\nx,y\n\nz,w\nu,v\n": (3, ["a", "b"]),
    "a,b\n1,2\n\nz,w\n3,4\n": (3, ["a", "b"]),
    ",a\n0,x\n1,y\n": (2, ["column1", "a"]),
    "a,b,,\nx,5,2,3\ny,4,5,6\n": (2, ["a", "b", "column3", "column4"]),
    "a,A,a\n1,2,3\n": (1, ["a", "A", "a_3"]),
    "0,1\n5,6\n": (1, ["0", "1"]),
    "5.1,x\n4.9,y\n": (2, ["column1", "column2"]),
    'a\tb\n"So" it goes\t1\n"open\t2\n': (2, ["a", "b"]),
    'a,b\n"two\n\nlines",1\n': (1, ["a", "b"]),
}


def test_header_and_rows_are_found(ask):
    tables = ask({f"{n}.csv": text for n, text in enumerate(LAYOUTS)}).result["tables"]
    found = [(each["row_count"], [column["name"] for column in each["columns"]]) for each in tables]
    assert dict(zip(LAYOUTS, found, strict=True)) == LAYOUTS


SPELLINGS = {
    ("1", "n/a", "#DIV/0!"): ("BIGINT", 1, 1),
    ("NA", "DE", "FR"): ("VARCHAR", "DE", "NA"),
    ("007", "12", "13"): ("VARCHAR", "007", "13"),
    ("+4412345678", "+3312345678", ""): ("VARCHAR", "+3312345678", "+4412345678"),
    ("1" * 40, "2", ""): ("VARCHAR", "1" * 40, "2"),
    ("1.234", "2.345", ""): ("DOUBLE", 1.234, 2.345),
    ("1 kg", "2 lb", ""): ("VARCHAR", "1 kg", "2 lb"),
    ("5%", "−1.5%", "1e1%"): ("DOUBLE", -1.5, 10),
    ("1.2.3", "1.10.2", ""): ("VARCHAR", "1.10.2", "1.2.3"),
    ("2024-02-30", "2024-01-01", ""): ("VARCHAR", "2024-01-01", "2024-02-30"),
    ("TRUE", "False", ""): ("BOOLEAN", False, True),
    ("09:30", "17:00:05", ""): ("TIME", "09:30:00", "17:00:05"),
    ("1/13/2024 1:05 PM", "2024-01-02", ""): (
        "TIMESTAMP",
        "2024-01-02T00:00:00",
        "2024-01-13T13:05:00",
    ),
    ("2024-01-01T12:00+02:00", "2024-01-01 11:00:00 -0100", "2024-01-01T11:00:00.5Z"): (
        "TIMESTAMP WITH TIME ZONE",
        "2024-01-01T10:00:00Z",
        "2024-01-01T12:00:00Z",
    ),
}


def test_spellings(ask):
    header = [f"c{n}" for n in range(len(SPELLINGS))]
    text = "\n".join(",".join(row) for row in [header, *zip(*SPELLINGS, strict=True)])
    found = [(c["type"], c["min"], c["max"]) for c in ask({"t.csv": text}).columns.values()]
    assert dict(zip(SPELLINGS, found, strict=True)) == SPELLINGS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "a,day\n1,01/02/2024\n", "date_order=dmy or mdy"),
        ("t.csv", "a;n\nx;1,234\n", "decimal=point or comma"),
        ("t.csv", CLEAN.encode("cp1252"), "legacy code page"),
        ("t.csv", CLEAN.encode("utf-16")[:-1], "utf-16 text, but is damaged"),
        ("t.csv", CLEAN + "3,Smith, J,1,2024-01-01,1\n", "line 4 has 6 fields"),
        ("t.csv", "a,b\nx,y,z\nu,v,w\n", "line 2 has 3 fields"),
        ("t.csv", 'a,b\n1,"open\n2,x\n', "line 2 has a quotation mark"),
        ("t.csv", "\n\n", "empty"),
        ("t.csv", ",".join(["a"] * 2001), "2,000 columns"),
        ("t.csv", "a\n" + "x" * 2**23, "line 2 is over the limit"),
        ("t.jsonl", '{"a": 1}\n{"a": 2,}\n', "line 2 is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n3\n', "line 2 is not a JSON object"),
        ("t.jsonl", '{"a":' * 100_000, "nested too deeply"),
        ("t.jsonl", "", "empty"),
        ("t.parquet", CLEAN, "not Parquet"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusal_names_the_file_and_the_cause(ask, name, content, cause):
    message = ask({name: content}).error
    assert name in message
    assert cause in message


def test_ambiguity_is_settled_by_the_sender_or_another_column(ask):
    files = {"t.csv": "day;n\n01/02/2024;1,234\n"}
    told = ask(files, "dates are day-first", decimal="comma").columns
    assert (told["day"]["min"], told["n"]["min"]) == ("2024-02-01", 1.234)
    shown = ask({"t.csv": "day;n;end;m\n01/02/2024;1,234;12/25/2024;0.5\n"}).columns
    assert (shown["day"]["min"], shown["n"]["min"]) == ("2024-01-02", 1234)
    assert "dmy or mdy" in ask(files, date_order="ymd").error


def test_short_rows_are_kept_and_reported(ask):
    answer = ask({"t.csv": CLEAN + "3,Al\n"})
    assert (answer.result["row_count"], answer.columns["price"]["null_count"]) == (3, 1)
    assert "line 4" in answer.notes
    assert "1 note" in answer.result["summary"]


@pytest.mark.parametrize(("total", "rows"), [("3.5", 2), ("9", 3)])
def test_a_last_row_called_total_is_left_out_only_if_it_adds_up(ask, total, rows):
    answer = ask({"t.csv": f"id,price\n1,1.5\n2,2\nTotal,{total}\n"})
    assert answer.result["row_count"] == rows
    assert answer.columns["id"]["type"] == ("BIGINT" if rows == 2 else "VARCHAR")
    assert "totals" in answer.notes


def test_serial_dates_are_pointed_out_and_long_ids_stay_exact(ask):
    answer = ask({"a.csv": "id,date,pay\n9007199254740993.0,45306,45306\n1.0,45601,45601\n"})
    assert answer.columns["id"]["max"] == 9007199254740993
    assert answer.columns["date"]["type"] == "BIGINT"
    assert "45306 would be 2024-01-15" in answer.notes
    assert "pay" not in answer.notes
