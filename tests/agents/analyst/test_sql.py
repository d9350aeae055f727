import csv
import json
import socket

import duckdb
import pytest

from a2a_tui.agents.analyst.sql import query_process
from a2a_tui.agents.analyst.sql.analysis import run_apart
from a2a_tui.agents.analyst.sql.query_check import Refused, screen
from a2a_tui.agents.analyst.sql.query_process import Limits, locked_connection
from a2a_tui.agents.handler import TaskFailed

ORDERS = "Orders\n\nzip;price;day\n01234;1,5;31.01.2024\n01234;2;01.02.2024\n99;4;01.02.2024\n"
FILES = {"orders.csv": ORDERS.encode("utf-16"), 'the "zips".csv': "zip,a,A\n01234,Oslo,x\n"}


def test_tables_are_read_as_for_a_profile_and_named_by_their_stems(ask):
    sql = (
        "SELECT a, zip, sum(price) AS n, count(*) AS n, min(day) AS day, list(price ORDER BY 1.5 "
        "* price) AS l, 1.25 AS d, 'nan'::DOUBLE AS x, min(day)::TIMESTAMPTZ AS z "
        'FROM orders JOIN "the ""zips""" USING (zip) GROUP BY ALL; -- done'
    )
    result = ask(FILES, method="sql_analysis", sql=sql).result
    assert result["columns"] == ["a", "zip", "n", "n", "day", "l", "d", "x", "z"]
    assert result["rows"] == [
        ["Oslo", "01234", 3.5, 2, "2024-01-31", [1.5, 2], 1.25, None, "2024-01-31T00:00:00Z"]
    ]


def test_a_large_result_is_cut_and_whole_in_a_file(ask):
    answer = ask(text="```sql\nselect range as n from range(2500) order by n desc\n```")
    result = answer.result
    assert (len(result["rows"]), result["row_count"], result["truncated"]) == (1000, 2500, True)
    with (answer.directory / "out/result.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["n"], *([str(n)] for n in range(2499, -1, -1))]


def test_it_asks_for_a_query_and_keeps_it_for_new_data(ask):
    asking = ask(FILES, "What sells best?", method="sql_analysis")
    assert '"orders" ("zip", "price", "day")' in asking.result["question"]
    replied = ask(text="select max(price) from orders", parent=asking, relation="reply")
    assert replied.result["rows"] == [[4]]
    assert ask({"orders.csv": "price\n7\n"}, "again", parent=replied).result["rows"] == [[7]]
    assert ask(text="only Oslo", parent=replied).result["status"] == "input-required"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A query's directory, with one table and a file that is none of its business."""
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(query_process.TABLES) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS a")
    (tmp_path / "other.csv").write_text("word\nprivate\n")
    return tmp_path


REACHING = [
    "FROM read_csv('other.csv')",
    "FROM read_text('other.csv')",
    "FROM glob('*')",
    "FROM query('FROM read_csv(''other.csv'')')",
    "COPY t TO 'written.csv'",
    "ATTACH 'written.duckdb'",
    "EXPORT DATABASE 'written'",
    "LOAD './other.duckdb_extension'",
    "SET enable_external_access = true",
    "SET memory_limit = '100GB'",
    "DELETE FROM t",
    "WITH gone AS (DELETE FROM t RETURNING *) FROM gone",
    "SELECT 1; DROP TABLE t",
    "SELECT getenv('PATH')",
]


def test_each_of_the_two_guards_holds_alone(desk):
    with socket.create_server(("127.0.0.1", 0)) as listener, locked_connection(Limits()) as locked:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for sql in [*REACHING, f"FROM read_csv('{url}/a.csv')", f"INSTALL httpfs FROM '{url}'"]:
            with pytest.raises(Refused):
                screen(locked, sql, ["t"])
            with pytest.raises(duckdb.Error, match=r"Permission|locked|read-only|not exist"):
                locked.execute(sql).fetchall()
        for sql in ("FROM pg_settings", "FROM duckdb_databases", "SELECT current_setting('a')"):
            with pytest.raises(Refused):
                screen(locked, sql, ["t"])
        assert locked.execute("FROM t").fetchall() == [(1,)]
        assert "tables alone" in run_apart(desk, f"FROM '{url}/a.csv'", ["t"], Limits())["problem"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not list(desk.glob("written*"))


def test_a_file_named_as_a_table_is_not_read(desk):
    answer = run_apart(desk, "FROM 'other.csv'", ["t"], Limits())
    assert "tables alone" in answer["problem"]
    assert "private" not in json.dumps(answer)


@pytest.mark.parametrize(
    ("sql", "limits", "cause"),
    [
        ("SELECT sum(hash(range)) FROM range(10000000000000)", Limits(seconds=1), "limit of 1 s"),
        ("SELECT md5(repeat('x', 400000000))", Limits(memory_mib=200), "200 MiB of memory"),
        (
            "SELECT hash(range) AS h FROM range(40000000) ORDER BY h",
            Limits(memory_mib=300, spill_mib=1),
            "1 MiB of scratch",
        ),
        ("SELECT repeat('x', 100) FROM range(10000000000)", Limits(csv_mib=1), "1 MiB as CSV"),
    ],
)
def test_limits(desk, sql, limits, cause):
    with pytest.raises(TaskFailed, match=cause):
        run_apart(desk, sql, ["t"], limits)
