"""No word of a request is ignored: it is carried out, goes to the model, or is asked back."""

import json
from functools import partial

import pytest

from a2a_tui.charts.chart import read_chart
from tests.support.model_server import ModelServer, Reply

WEATHER = {
    "oslo-weather.csv": "date,precipitation,temp_max,weather\n"
    "2012-01-01,1,5,rain\n2012-01-02,2,6,rain\n2012-02-01,7,7,snow\n"
    "2013-01-01,0,8,sleet\n2013-01-02,4,9,rain\n"
}
BY_MONTH = [["2012-02", 7], ["2013-01", 4], ["2012-01", 3]]


def points(answer):
    return [(point["x"][:7], point["value"]) for point in answer.result["spec"]["data"]["values"]]


def question(answer):
    assert (answer.result.get("status"), answer.result["understood"]) == ("input-required", False)
    assert not any((answer.directory / "out").iterdir())
    return answer.result["question"]


def test_a_question_gets_offers_and_a_number_takes_one(ask):
    asking = ask(WEATHER, "Which month was the wettest?", method="data_profiling")
    assert all(option in question(asking) for option in asking.result["options"])
    again = ask(text="9", parent=asking, relation="reply")
    assert "no option 9" in question(again)
    first = ask(text="Option 1.", parent=again, relation="reply")
    assert (first.result["rows"], first.result["sql"]) == (BY_MONTH, asking.result["options"][0])
    drawn = read_chart(ask(text="chart it", parent=first).result["spec"])
    assert [[drawn.categories[int(point.x)], point.y] for point in drawn.points] == BY_MONTH
    profile = ask(text=str(len(asking.result["options"])), parent=asking, relation="reply")
    assert profile.result == ask(WEATHER).result
    assert "weather" in question(ask(text="weather", parent=asking, relation="reply"))


def test_offers_run_whatever_the_names_and_filter_by_the_values_named(ask):
    files = {"a b.csv": 'order,"it\'s ""x""",a\n2012-01-01,Oslo,1\n2013-01-01,Rome,2\n'}
    asking = ask(files, "How many in Oslo in 2012?")
    options = asking.result["options"]
    assert ask(text="1", parent=asking, relation="reply").result["rows"] == [[1]]
    for number in range(len(options) - 2, len(options)):
        result = ask(text=str(number), parent=asking, relation="reply").result
        assert "summary" in result, (options[number - 1], result)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("chart total precipitation by month", [("2012-01", 3), ("2012-02", 7), ("2013-01", 4)]),
        ("plot max precipitation per year of oslo-weather.csv", [("2012-01", 7), ("2013-01", 4)]),
        ("Can you draw a bar chart of yearly counts?", [("2012-01", 3), ("2013-01", 2)]),
    ],
)
def test_a_chart_is_the_one_asked_for(ask, text, expected):
    assert points(ask(WEATHER, text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chart precipitation by weather in 2012", '"2012"'),
        ("chart precipitation this month", '"this month"'),
        ("chart total precipitation", "by what to group"),
        ("chart min and max precipitation by month", "one aggregate"),
        ("chart precipitation and temp_max by month", "one column of numbers"),
        ("histogram of precipitation by weather", "one column"),
        ("profile the rainy days", '"rainy"'),
        ("profile this and email it", '"email"'),
        ("profile without the rows with missing weather", '"without"'),
        ("average precipitation", "cannot work out"),
        ('```sql\nSELECT * FROM "oslo-weather"\n``` and plot it', '"plot"'),
    ],
)
def test_what_would_be_ignored_is_asked_back(ask, text, cause):
    assert cause in question(ask(WEATHER, text, method="data_profiling"))


def test_a_reply_replaces_the_chart_that_was_asked_back(ask):
    asking = ask(WEATHER, "chart median precipitation by weather in 2012")
    question(ask(text="please", parent=asking, relation="reply"))
    reply = ask(text="temp_max by year", parent=asking, relation="reply")
    assert points(reply) == [("2012-01", 6), ("2013-01", 8.5)]


def test_a_question_outlives_the_failure_that_a_convention_mends(ask):
    failed = ask({"t.csv": "day,n\n01/02/2024,1\n"}, "Which n is largest?")
    assert "largest" in question(ask(text="day first", parent=failed))


def test_a_contract_is_not_checked_for_a_part_of_the_table(ask):
    contract = json.dumps({"fields": [{"name": "date"}], "fieldsMatch": "subset"})
    asking = ask(WEATHER, "validate only the first 2 rows", contract=contract)
    assert "whole table" in question(asking)
    assert ask(text="1", parent=asking, relation="reply").result["row_count"] == 5


def test_a_first_request_may_pick_columns_or_only_describe_the_table(ask):
    assert "| temp_max" not in ask(WEATHER, "profile without temp_max").report
    assert ask(WEATHER, "Profile last winter's Oslo weather").result == ask(WEATHER).result


@pytest.fixture
def with_model(ask):
    pytest.importorskip("openai")
    return lambda server: partial(ask, agent={"model": "scripted", "base_url": server.url})


def test_the_model_mends_its_query_once_and_sees_only_samples(with_model):
    good = 'SELECT max(precipitation) AS most FROM "oslo-weather"'
    with ModelServer("SELECT rainfall FROM 'oslo-weather'", f"So:\n```sql\n{good}\n```") as server:
        first = with_model(server)(WEATHER, "What was the heaviest rain?")
        assert "rainfall" in server.requests[1]["messages"][-1]["content"]
        with_model(server)(text="and in 2013?", parent=first)
    assert (first.result["rows"], first.result["sql"]) == ([[7]], good)
    assert 'does not mention "rain"' in first.notes
    assert "scripted" in first.result["sql_source"]
    assert all(part in server.prompt(2) for part in ("temp_max BIGINT", "snow", good, "in 2013?"))
    assert "sleet" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (["FROM read_text('tables.duckdb')", "SELECT 'June'"], "reads none of the tables"),
        (["Hello", 'DELETE FROM "oslo-weather"'], "read-only"),
        ([Reply('SELECT * FROM "oslo-weather"', finish="length")] * 2, "cut off"),
        (['SELECT COUNT(*) FROM "oslo-weather";'] * 2, 'does not mention "2012"'),
        (["CANNOT: there is no price"], "there is no price"),
    ],
)
def test_a_model_without_a_query_that_runs_leads_to_the_offers(with_model, script, cause):
    with ModelServer(*script) as server:
        asking = with_model(server)(WEATHER, "Which month of 2012 was the wettest?")
    assert cause in question(asking)
    assert len(server.requests) == len(script)
    assert asking.result["options"][0].startswith("SELECT")


def test_a_row_of_units_is_in_no_query_chart_or_contract(ask):
    files = {"t.csv": "date,rain,wind\nyyyy-mm-dd,mm,knots\n2024-01-01,1,5\n2024-01-02,2,6\n"}
    assert ask(files, "SELECT count(*), sum(rain) FROM t").result["rows"] == [[2, 3]]
    assert points(ask(files, "chart total rain by month")) == [("2024-01", 3)]
    contract = {"fields": [{"name": "rain", "type": "integer"}], "fieldsMatch": "subset"}
    assert ask(files, contract=contract).result["valid"]
