import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

SALES = {
    "sales.csv": "id,day,city,unit.price,qty\n"
    + "".join(f"{n},2024-01-0{n % 2 + 1},{'AB'[n < 10]},{n / 10},{n}\n" for n in range(40))
}


@pytest.fixture(scope="module")
def spec_of():
    (path,) = Path(find_spec("altair").origin).parent.glob(
        "vegalite/v6/schema/vega-lite-schema.json"
    )
    validator = Draft7Validator(json.loads(path.read_bytes()))

    def checked(answer):
        spec = json.loads((answer.directory / "out/chart.vl.json").read_bytes())
        validator.validate(spec)
        assert not validator.is_valid(spec | {"mark": "pie"})
        assert spec == answer.result["spec"]
        assert {each["field"] for each in spec["encoding"].values()} == {*spec["data"]["values"][0]}
        return spec

    return checked


def test_columns_are_chosen_and_then_changed_by_iterations(ask, spec_of):
    first = ask(SALES, method="visualization_spec")
    spec = spec_of(first)
    assert (spec["mark"]["type"], spec["title"]) == ("line", "Mean of unit.price by day (day)")
    assert [point["value"] for point in spec["data"]["values"]] == pytest.approx([1.9, 2.0])
    second = ask(text="total qty by city", parent=first)
    assert spec_of(second)["data"]["values"] == [{"value": 735, "x": "A"}, {"value": 45, "x": "B"}]
    assert spec_of(ask(text="the max", parent=second))["title"] == "Max of qty by city"


def test_numbers_are_binned_and_every_row_is_counted(ask, spec_of):
    values = spec_of(ask(SALES, "plot unit.price"))["data"]["values"]
    assert values[3] == {"value": 2, "x": 0.6, "x2": 0.8}
    cloud = spec_of(ask(SALES, "plot", x="qty", y="unit.price", color="city"))
    assert cloud["mark"]["type"] == "point"
    assert sum(point["value"] for point in cloud["data"]["values"]) == 40


def test_an_unknown_column_is_asked_about(ask, spec_of):
    asking = ask(SALES, method="visualization_spec", x="town")
    assert '"town"' in asking.result["question"]
    assert spec_of(ask(text="city", parent=asking, relation="reply"))["title"] == "Rows by city"
