import statistics

import pytest
from markdown_it import MarkdownIt

PRICES = [1, 2, 2, 7, 30]
SHOP = {"shop.csv": "unit_price,price,city\n" + "".join(f"9,{n},Oslo\n" for n in PRICES)}


@pytest.mark.parametrize("files", [{}, {"book.xlsx": b"PK"}])
def test_without_a_table_it_says_what_to_attach(ask, tmp_path, files):
    (tmp_path / "local.csv").write_text("a\n1\n")
    answer = ask(files, source_uri=(tmp_path / "local.csv").as_uri())
    assert "Attach a .csv" in answer.error


def test_several_tables_in_the_order_sent(ask):
    files = {"*.csv": "a\n1\n", "z.csv": "b\n1\n2\n", "read me.txt": "Hello", "[z].tsv": "c\n"}
    first = ask(files, method="data_profiling")
    for result in (first.result, ask(text="b", parent=first).result):
        found = [(table["file"], table["row_count"]) for table in result["tables"]]
        assert found == [("*.csv", 1), ("z.csv", 2), ("[z].tsv", 0)]
        assert result["columns"] == result["tables"][0]["columns"]
        assert result["ignored_files"] == ["read me.txt"]


def test_foreign_text_stays_text_and_the_report_fits(ask):
    names = ["x'); DROP TABLE t0; --", "a|b", "[go](http://x)", "<b>*y*</b>", "財" * 60, "`_z_`"]
    rows = [names, ["\x1b[31m![i](u)", "1", "# h", "&amp;", "long " * 90, "\\"]]
    answer = ask({"it's <i>.csv": "\n".join("\t".join(row) for row in rows)})
    assert list(answer.columns) == names
    report = ask(text="detail on " + names[2], parent=answer).report + "\n" + answer.report
    tokens = MarkdownIt("commonmark").enable("table").parse(report)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} <= {"text", "softbreak"}
    assert {*names[1:4], names[5], "it's <i>.csv"} <= {child.content for child in inline}
    assert "\x1b" not in report
    assert max(len(line) + line.count("財") for line in report.splitlines()) <= 80


def test_iteration_deepens_named_columns_of_the_parents_data(ask):
    first = ask(SHOP)
    child = ask(text="More on Price, please", parent=first)
    price = child.columns["price"]
    assert price["top_values"][0] == {"value": 2, "count": 2}
    expected = statistics.quantiles(PRICES, n=20, method="inclusive")
    assert list(price["quantiles"].values()) == pytest.approx(
        [expected[at] for at in (0, 4, 9, 14, 18)]
    )
    assert child.columns["city"] == first.columns["city"]
    assert "city" not in child.report
    assert "the parent's data" in child.result["kept"]
    assert '"price"' in child.result["replaced"][0]
    assert child.result["understood"]

    grandchild = ask(text="now unit price", parent=child).columns
    assert [name for name in grandchild if "top_values" in grandchild[name]] == ["unit_price"]


def test_iteration_leaves_columns_out(ask):
    report = ask(text="again without city", parent=ask(SHOP)).report
    assert "| unit_price" in report
    assert "| city" not in report


@pytest.mark.parametrize("wish", ["make it sing", "only where price > 5"])
def test_a_wish_not_understood_is_admitted(ask, wish):
    child = ask(text=wish, parent=ask(SHOP))
    assert child.result["understood"] is False
    assert child.result["status"] == "input-required"
    assert wish in child.result["question"]


@pytest.mark.parametrize("text", ["Which city sells most?", "price by city", "哪个城市最多\uff1f"])
def test_a_profile_does_not_pass_for_the_answer_to_a_question(ask, text):
    answer = ask(SHOP, text)
    assert answer.result["understood"] is False
    assert answer.result["status"] == "input-required"
    assert any(option.startswith("SELECT") for option in answer.result["options"])


@pytest.mark.parametrize("text", ["", "Can you profile this?", "Count the rows, day first"])
def test_a_plain_wish_for_a_profile_gets_no_apology(ask, text):
    assert "understood" not in ask(SHOP, text).result


def test_iteration_with_new_data_replaces_everything(ask):
    result = ask({"new.json": '[{"a": 1}]'}, "try this", parent=ask(SHOP)).result
    assert (result["row_count"], result["kept"]) == (1, [])
    assert "new attachments" in result["replaced"][0]


def test_iteration_settles_an_ambiguity_for_its_descendants(ask):
    failed = ask({"t.csv": "day,n\n01/02/2024,1\n"})
    settled = ask(text="day first", parent=failed)
    assert "top_values" not in settled.columns["day"]
    later = ask(text="median", parent=ask(text="n", parent=settled))
    assert later.columns["day"]["min"] == "2024-02-01"


def test_the_report_draws_numbers_dates_and_frequent_text(ask):
    rows = [
        f"{n},2024-{m:02}-01,{'```' if n < 9 else n}"
        for n, m in enumerate([1] * 5 + [2, 3, 4, 5, 7] * 2)
    ]
    report = ask({"t.csv": "n,day,word\n" + "\n".join(rows)}).report
    fences = [t.content for t in MarkdownIt().parse(report) if t.type == "fence"]
    numbers, days, words = ([line.split() for line in each.splitlines()] for each in fences)
    assert [line[3] for line in numbers] == ["2"] * 7 + ["1"]
    assert numbers[-1] == ["14", "to", "<16", "1", "7%", "▇" * 12]
    assert days[5] == ["2024-06", "0", "0%"]
    assert words[0][:3] == ["```", "9", "60%"]
    assert " ".join(words[-1]) == "and 2 other values in 2 rows"


def test_a_subtask_is_no_iteration(ask):
    result = ask(SHOP, "look at this", parent=ask(SHOP), relation="delegation").result
    assert result["summary"].startswith("shop.csv: 5 rows")
