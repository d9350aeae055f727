import json

import duckdb
import pytest

METHOD = "csv_parquet_contract_validation"
CONTRACT = {
    "primaryKey": "id",
    "fields": [
        {"name": "id", "type": "integer"},
        {"name": "zip", "type": "string", "constraints": {"pattern": "\\d{5}", "unique": True}},
        {"name": "price", "type": "number", "constraints": {"minimum": 0, "required": True}},
        {"name": "size", "constraints": {"enum": ["S", "it's"]}},
        {
            "name": "day",
            "type": "date",
            "format": "%d/%m/%Y",
            "constraints": {"maximum": "31/12/2024"},
        },
    ],
}
GOOD = "id,zip,price,size,day\n1,01234,1.5,S,01/02/2024\n2,99999,0,it's,\n"
BAD = "id,zip,price,day,note\n1,01234,-1,30/02/2024,\n1,01234,n/a,01/01/2025,\n1.5,123456,,,\n"


def found(answer):
    assert answer.status == 0, answer.result
    return {
        (each["column"], each["rule"]): (
            each["count"],
            [tuple(e.values()) for e in each["examples"]],
        )
        for each in answer.result["violations"]
    }


def test_each_broken_rule_is_counted_and_mended_data_passes_the_same_contract(ask):
    files = {"t.csv": BAD, "contract.json": json.dumps(CONTRACT).encode("utf-8-sig")}
    failed = ask(files, method=METHOD)
    assert failed.result["valid"] is False
    assert found(failed) == {
        ("size", "missing_column"): (1, []),
        ("note", "extra_column"): (1, []),
        ("id", "type"): (1, [(3, "1.5")]),
        ("id", "primaryKey"): (1, [(2, "1")]),
        ("zip", "unique"): (1, [(2, "01234")]),
        ("zip", "pattern"): (1, [(3, "123456")]),
        ("price", "type"): (1, [(2, "n/a")]),
        ("price", "required"): (1, [(3, None)]),
        ("price", "minimum"): (1, [(1, "-1")]),
        ("day", "type"): (1, [(1, "30/02/2024")]),
        ("day", "maximum"): (1, [(2, "01/01/2025")]),
    }
    looser = json.dumps({"fieldsMatch": "subset", "fields": [{"name": "id", "type": "number"}]})
    assert ask({"looser.json": looser}, "try this", parent=failed).result["valid"] is True
    saved = "Title\n" + GOOD.replace(",", ";").replace(".", ",")
    assert ask({"t.csv": saved}, "mended", parent=failed).result["valid"] is True


def test_parquet_is_held_to_its_own_types(ask, tmp_path):
    duckdb.sql(
        "SELECT range AS id, 10000 + range AS zip, 1.5 AS price, 'XL' AS size, "
        "DATE '2024-02-01' AS day FROM range(7)"
    ).write_parquet(str(path := tmp_path / "t.parquet"))
    answer = ask({"t.parquet": path.read_bytes()}, contract=json.dumps(CONTRACT))
    counts = {key: (count, len(examples)) for key, (count, examples) in found(answer).items()}
    assert counts == {("zip", "type"): (7, 5), ("size", "enum"): (7, 5)}


def test_it_asks_for_the_contract_and_which_table(ask):
    first = ask({"jan.csv": GOOD, "feb.csv": GOOD}, method=METHOD)
    assert "Which contract" in first.result["question"]
    second = ask(text=json.dumps(CONTRACT), parent=first, relation="reply")
    assert "Which table" in second.result["question"]
    result = ask(text="feb", parent=second, relation="reply").result
    assert (result["file"], result["valid"]) == ("feb.csv", True)


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [({"requird": True}, "requird"), ({"pattern": "("}, "faulty"), ({"minimum": "x"}, "faulty")],
)
def test_a_faulty_contract_fails_the_task(ask, constraints, cause):
    contract = {"fields": [{"name": "id", "type": "integer", "constraints": constraints}]}
    assert cause in ask({"t.csv": GOOD}, contract=contract).error
