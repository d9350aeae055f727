"""Whatever is saved, each reader gives the clean file's value or names a cause."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.agents.analyst.reading.header_detection import find_layout
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig, Config, dump_config, read_config
from a2a_tui.local.preferences import Preferences
from a2a_tui.local.tomlfile import read_toml
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.decision import Decision, Policy, RivalNote
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.layout import Layout
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.protocol.request import parse_request
from a2a_tui.protocol.response import Metadata, parse_response
from a2a_tui.text import inert
from tests.support.world import request, response

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
line_ends = st.sampled_from(["\n", "\r\n"])
WHEN = {"timestamp": "2026-05-20"}
PARTS = [{"text": "a"}, {"raw": "YQ==", "filename": "a"}, {"data": {"a": 1}}]


def read_request(data):
    found = parse_request("x.json", data)
    return found.title, found.attachments, found.first_sender, found.model_dump()


def read_response(data):
    found = parse_response("x", "res_x.json", data)
    return found.state, found.model_dump()


def reader(model):
    return lambda data: jsonfile.load(model, data)


FILES = {
    "request": (read_request, json.loads(request("x", params={"attachments": [{"path": "a"}]}))),
    "a2a call": (read_request, {"message": {"parts": PARTS, "referenceTaskIds": ["p"]}}),
    "response": (read_response, json.loads(response("x")) | {"result": {"status": "é"}}),
    "environment": (Layout.parse, json.loads(Layout().dump())),
    "manifest": (reader(Manifest), {"agent_id": "é", "capabilities": ["a"], "role": "r"}),
    "metadata": (reader(Metadata), {"files": [{"name": "é", "type": "t"}]}),
    "claim": (reader(Claim), {"agent": "é", "nonce": "n", "lease_seconds": 5}),
    "policy": (reader(Policy), {"auto_requeue": 1}),
    "rival": (reader(RivalNote), {"kind": "file", "path": "p", "author": "é", **WHEN}),
    "decision": (
        reader(Decision),
        {"kind": "k", "action": "a", "decided_by": "é", "reason": "r", "lost": [], **WHEN},
    ),
}
each_file = pytest.mark.parametrize(("read", "clean"), FILES.values(), ids=FILES)


def with_one_value_changed(draw, value):
    if not (isinstance(value, dict | list) and value and draw(st.integers(0, 4))):
        return draw(values)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = with_one_value_changed(draw, value[key])
    return changed


def spliced(draw, data):
    at = draw(st.integers(0, len(data)))
    return data[:at] + draw(st.binary(max_size=3)) + data[at + draw(st.integers(0, 3)) :]


@each_file
@seeded
@given(st.data(), encodings, line_ends)
def test_a_json_file_reads_alike_or_names_an_inert_cause(read, clean, data, encoding, line_end):
    def saved(value):
        text = json.dumps(value, indent=2, ensure_ascii=False)
        return text.replace("\n", line_end).encode(encoding)

    assert read(saved(clean)) == read(jsonfile.dump(clean))
    changed = saved(with_one_value_changed(data.draw, clean))
    for damaged in (changed, spliced(data.draw, saved(clean))):
        try:
            read(damaged)
        except Invalid as error:
            assert str(error) == inert(str(error)) != ""


@seeded
@given(st.data(), st.text(min_size=1, max_size=12), encodings, line_ends)
def test_settings_read_back_however_saved(tmp_path_factory, data, words, encoding, line_end):
    path = tmp_path_factory.getbasetemp() / "settings.toml"
    config = Config(name=words, agents={words: AgentConfig(person=True, trust=[words])})
    path.write_bytes(dump_config(config))
    path.write_bytes(path.read_bytes().decode().replace("\n", line_end).encode(encoding))
    assert read_config(path) == config
    path.write_bytes(spliced(data.draw, path.read_bytes()))
    for model in (Config, Preferences):
        with suppress(InputError):
            assert isinstance(read_toml(model, path), model)


@seeded
@given(
    st.lists(st.lists(st.integers(-999, 999), min_size=3, max_size=3), min_size=2, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([[], ["Sales"], ["Sales, 2024", ""], ["Sales", "", "Exported: today"]]),
)
def test_a_tables_separator_and_header_are_found(rows, separator, above):
    half = ".5" if separator == "," else ",5"
    table = [["a", "b", "c"], *([f"{number}{half}" for number in row] for row in rows)]
    found = find_layout([f"{line}\r\n" for line in (*above, *map(separator.join, table))])
    assert (found.separator, found.has_header) == (separator, True)
    assert found.rows_above == len([line for line in above if line])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{\n“a”: 1}", "line 2, column 1: not valid JSON: single or curly"),
        ("{'a': 1}", "single or curly"),
        ('{"a": 1 // one\n}', "a comment"),
        ('{"a": True}', "in lower case"),
        (r'{"a": "C:\Users"}', "a lone backslash"),
        ('{"a": "one\ntwo"}', "a line break"),
        ('```json\n{"a": 1}\n```', "a Markdown fence"),
        (request("x", sender_id=""), 'line 8: "sender_id" must not be empty'),
    ],
)
def test_a_slip_of_the_hand_is_named(text, cause):
    with pytest.raises(Invalid, match=cause):
        parse_request("x.json", text.encode("utf-16"))
