"""Find and read the contract. The shape is https://datapackage.org/standard/table-schema/."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from a2a_tui.agents.analyst.attachments import is_table
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.task_history import AskSender, invalid, steps_of
from a2a_tui.agents.handler import Job
from a2a_tui.local.tomlfile import explain
from a2a_tui.protocol import jsonfile, limits

Scalar = bool | int | float | str


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", allow_inf_nan=False)


class Constraints(_Part):
    # A misspelt constraint must not pass for one that holds.
    model_config = ConfigDict(extra="forbid")

    required: bool = False
    unique: bool = False
    minimum: Scalar | None = None
    maximum: Scalar | None = None
    exclusive_minimum: Scalar | None = None
    exclusive_maximum: Scalar | None = None
    min_length: int | None = None
    max_length: int | None = None
    enum: list[Scalar] | None = None
    pattern: str | None = None


class Field(_Part):
    name: str
    type: Literal[
        "any", "string", "integer", "number", "boolean", "date", "datetime", "time", "year"
    ] = "any"
    format: str = "default"
    constraints: Constraints = Constraints()
    missing_values: list[str] | None = None
    decimal_char: Literal[".", ","] | None = None
    group_char: str = ""
    true_values: list[str] = ["true", "True", "TRUE", "1"]
    false_values: list[str] = ["false", "False", "FALSE", "0"]


class Contract(_Part):
    fields: list[Field]
    missing_values: list[str] = [""]
    primary_key: list[str] = []
    unique_keys: list[list[str]] = []
    fields_match: Literal["exact", "equal", "subset", "superset", "partial"] = "equal"

    @field_validator("primary_key", mode="before")
    @classmethod
    def _listed(cls, key: Any) -> Any:
        return [key] if isinstance(key, str) else key

    def unchecked(self) -> list[str]:
        """Return what it says that is neither checked here nor a mere description."""
        words = {"$schema", "name", "title", "description", "example", "rdfType", "version"}
        found = [key for key in self.model_extra or {} if key not in words]
        for each in self.fields:
            keys = [key for key in each.model_extra or {} if key not in words]
            if each.format != "default" and each.type not in ("date", "datetime", "time"):
                keys.append("format")
            found += [f"{key} of {quoted(each.name)}" for key in keys]
        return found


def contract_of(job: Job, files: list[Path]) -> tuple[Contract, list[Path]]:
    """Return the newest contract, and the files that are not contracts."""
    inline = any(step.params.get("contract") for step in steps_of(job))
    jsons = [path for path in files if path.suffix.lower() == ".json"]
    # The only JSON file beside a table is meant as the contract, so its faults are reported.
    surely = len(jsons) == 1 and any(map(is_table, files)) and not inline
    attached = {path: found for path in jsons if (found := _contract_in(path, surely=surely))}
    rest = [path for path in files if path not in attached]
    by_name = {path.name: found for path, found in attached.items()}
    for step in steps_of(job):
        given = step.result.get("contract") or step.params.get("contract")
        if not given and step.text.lstrip().startswith("{"):
            given = step.text
        if isinstance(given, str):
            given = by_name.get(given) or _loaded(given.encode(errors="replace"), "The contract")
        named = [found for name, found in by_name.items() if name in step.text]
        listed = json.dumps(step.params.get("attachments"), ensure_ascii=False)
        sent = named or [found for name, found in by_name.items() if f'"{name}"' in listed]
        if given or len(sent) == 1:
            return _checked(given or sent[0]), rest
        if sent:
            break
    if len(by_name) == 1:
        return _checked(*by_name.values()), rest
    if by_name:
        raise AskSender(f"Which contract applies: {' or '.join(map(quoted, by_name))}?")
    raise AskSender(
        "Which contract should the table meet? Attach a Frictionless Table Schema as a .json "
        'file, or answer with one: {"fields": [{"name": "id", "type": "integer"}]}'
    )


def _contract_in(path: Path, *, surely: bool) -> dict[str, Any] | None:
    if path.stat().st_size > limits.MESSAGE_BYTES:
        return None
    if surely:
        return _loaded(path.read_bytes(), quoted(path.name))
    try:
        found = jsonfile.load_object(path.read_bytes())
    except jsonfile.Invalid:
        return None
    return found if {"fields", "schema"} & found.keys() else None


def _loaded(data: bytes, what: str) -> dict[str, Any]:
    try:
        return jsonfile.load_object(data)
    except jsonfile.Invalid as error:
        raise invalid(f"{what} cannot be read as a Table Schema: {error}") from None


def _checked(given: Any) -> Contract:
    if isinstance(given, dict) and "fields" not in given:
        given = given.get("schema", given)  # A Data Resource.
    try:
        contract = Contract.model_validate(given)
    except ValidationError as error:
        raise invalid(f"The contract is no Table Schema: {explain(error)[:1000]}") from None
    keyed = {name for key in [contract.primary_key, *contract.unique_keys] for name in key}
    if unknown := keyed - {each.name for each in contract.fields}:
        raise invalid(f"A key of the contract names {quoted(min(unknown))}, which is no field.")
    return contract
