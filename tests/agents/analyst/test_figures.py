import csv
import io
import json
import statistics
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pytest

VEGA = Path(find_spec("vega_datasets").origin).parent / "_data"
DATES = {
    "iowa-electricity.csv": "%Y-%m-%d",
    "la-riots.csv": "%Y-%m-%d",
    "us-employment.csv": "%Y-%m-%d",
    "seattle-weather.csv": "%Y/%m/%d",
    "seattle-temps.csv": "%Y/%m/%d %H:%M",
    "sf-temps.csv": "%Y/%m/%d %H:%M:%S",
    "stocks.csv": "%b %d %Y",
    "airports.csv": "%Y-%m-%d",
}


def parsed(cells, date_format):
    def moment(cell):
        at = datetime.strptime(cell, date_format)
        return (at if "%H" in date_format else at.date()).isoformat()

    for parse in (float, moment):
        try:
            return [parse(cell) for cell in cells]
        except ValueError:
            pass
    return cells


def assert_figures(column, values, rows):
    numeric = not isinstance(values[0], str)
    assert {key: column[key] for key in column if key not in ("name", "type")} == {
        "null_count": rows - len(values),
        "distinct_count": len(set(values)),
        "min": min(values),
        "max": max(values),
        "mean": pytest.approx(statistics.fmean(values), rel=1e-12) if numeric else None,
    }


def parquet(tmp_path, query):
    duckdb.sql(query).write_parquet(str(tmp_path / "made.parquet"))
    return (tmp_path / "made.parquet").read_bytes()


def span(column):
    return column["min"], column["max"], column["mean"]


@pytest.mark.parametrize("name", DATES)
def test_public_csv_matches_an_independent_count(ask, name):
    text = (VEGA / name).read_text(encoding="utf-8")
    rows = list(csv.DictReader(io.StringIO(text)))
    answer = ask({name: text})
    assert list(answer.columns) == list(rows[0])
    assert answer.result["row_count"] == len(rows)
    for key, column in answer.columns.items():
        cells = [row[key].strip() for row in rows if row[key]]
        assert_figures(column, parsed(cells, DATES[name]), len(rows))


@pytest.mark.parametrize("name", ["cars.jsonl", "cars.json"])
def test_public_json_matches_an_independent_count(ask, name):
    rows = json.loads((VEGA / "cars.json").read_bytes())
    text = "\n".join(map(json.dumps, rows)) if name.endswith("l") else json.dumps(rows, indent=1)
    answer = ask({name: text})
    assert list(answer.columns) == list(rows[0])
    for key, column in answer.columns.items():
        assert_figures(column, [row[key] for row in rows if row[key] is not None], len(rows))


def test_parquet_types_become_json_values(ask, tmp_path):
    query = """
        SELECT * FROM (VALUES
          (1.25::DECIMAL(9,2), 18446744073709551615::UBIGINT, '2024-01-01 12:00+02'::TIMESTAMPTZ,
           'nan'::DOUBLE, 1.7e308, [1], {'a': 1}, MAP {'k': 1}, NULL::INT, '\\xFF'::BLOB,
           'infinity'::DATE, true, INTERVAL 1 DAY),
          (2.00, 1, '2024-07-01 00:00Z', 3, 1.7e308, [1], {'a': 2}, NULL, NULL, 'a',
           '2024-02-29', false, INTERVAL 2 DAY)
        ) AS t(money, big, zoned, odd, huge, list, nest, map, void, bytes, day, flag, gap)
    """
    files = {"t.PARQUET": parquet(tmp_path, query)}
    answer = ask(files)
    columns = answer.columns
    assert span(columns["money"]) == (1.25, 2, 1.625)
    assert columns["big"]["max"] == 2**64 - 1
    assert span(columns["zoned"]) == ("2024-01-01T10:00:00Z", "2024-07-01T00:00:00Z", None)
    assert span(columns["odd"]) == (3, 3, 3)
    assert "1 NaN or infinite value" in answer.notes
    assert columns["huge"]["mean"] == 1.7e308
    assert [columns[name]["distinct_count"] for name in ("list", "nest", "map")] == [1, 2, 1]
    assert span(columns["nest"]) == span(columns["void"]) == (None, None, None)
    assert columns["void"]["null_count"] == 2
    assert span(columns["day"]) == ("2024-02-29", "infinity", None)
    deeper = ask(text="more detail", parent=answer).columns
    assert deeper["list"]["top_values"] == [{"value": "[1]", "count": 2}]


def test_json_keeps_its_own_types(ask):
    lines = [
        '\ufeff{"zip": "12345", "n": 1, "tags": {"a": 1, "b": 2}, "s": ""}',
        "  ",
        '{"n": NaN, "tags": {"b": 2, "a": 1}, "N": 170141183460469231731687303715884105727}',
    ]
    columns = ask({"t.ndjson": "\r\n".join(lines)}).columns
    assert span(columns["zip"]) == ("12345", "12345", None)
    assert (columns["n"]["null_count"], columns["s"]["null_count"]) == (1, 1)
    assert (columns["tags"]["type"], columns["tags"]["distinct_count"]) == ("JSON", 1)
    assert columns["N"]["max"] == 2**127 - 1


def test_header_only(ask):
    answer = ask({"t.csv": "a,b\n"})
    assert answer.result["row_count"] == 0
    assert [span(column) for column in answer.columns.values()] == [(None, None, None)] * 2


def test_type_that_changes_late(ask):
    rows = "".join(f"{n},{n}\n" for n in range(50_000))
    answer = ask({"t.csv": f"a,b\n{rows}0.5,unknown\n"})
    assert [each["type"] for each in answer.columns.values()] == ["DOUBLE", "VARCHAR"]
    assert [each["distinct_count"] for each in answer.columns.values()] == [50_001, 50_001]
    assert '"unknown"' in answer.notes
