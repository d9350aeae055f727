import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.layout import Layout
from a2a_tui.protocol.manifest import takes
from a2a_tui.protocol.request import parse_request
from a2a_tui.protocol.response import parse_response
from a2a_tui.protocol.safe_names import can_check_out, is_safe_id
from a2a_tui.text import inert
from tests.support.world import request

seeded = settings(derandomize=True, deadline=None, database=None)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


def parsed(**fields):
    return parse_request("x.json", request("x", **fields).encode())


@pytest.mark.parametrize(
    "data",
    [
        request("7").encode("utf-8-sig"),
        request("7").encode("utf-16"),
        request("7").replace("\n", "\r\n").encode(),
        request(7).encode(),
        request("7", timestamp="2026-05-20 12:00:00").encode(),
        request("7", timestamp="2026-05-20T15:00:00+03:00", parent_id="").encode(),
    ],
)
def test_b4_a_request_reads_the_same_however_it_was_saved(data):
    found = parse_request("7.JSON", data)
    assert (found.id, found.title, found.parent_id) == ("7", "hello", None)
    assert jsonfile.seconds(found.timestamp) == 1779278400


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("x.json", request("y").encode(), "line 7: \"id\" is 'y' but the file is named x.json"),
        ("x.json", request("x", method=" ").encode(), 'line 3: "method" must not be empty'),
        ("x.json", request("x", jsonrpc="1.0").encode(), "line 2: \"jsonrpc\" should be '2.0'"),
        ("x.json", request("x", params=[]).encode(), '"params" should be a valid dictionary'),
        ("x.json", request("x", timestamp="01/02/2026").encode(), "write it year first"),
        ("x.json", b'{\n"a": 1,\n}', "line 2: a trailing comma"),
        ("x.json", b'{\n"a": ', "line 2, column 6: not valid JSON: the file ends too early"),
        ("x.json", '{\n"a": "привет"}'.encode("cp1251"), "line 2: the text is not UTF-8"),
        ("x.json", b'{"hello": "world"}', '"method" is missing'),
        ("x.json", b'{"a": NaN}', "NaN is not a number"),
        ("x.json", b'{"id": "x", "id": "y"}', "appears twice"),
        ("x.json", b"[" * 100_000, "nested deeper"),
        ("x.json", b'{"a":' + b"[" * 150 + b"]" * 150 + b"}", "nested deeper"),
        ("x.json", b" " * (limits.MESSAGE_BYTES + 1), "at most 8 MiB"),
        ("x.json.txt", request("x").encode(), "rename it to x.json"),
        ("-x.json", request("-x").encode(), "no usable id"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_b4_an_invalid_request_names_its_cause(name, data, cause):
    with pytest.raises(Invalid) as raised:
        parse_request(name, data)
    assert cause in str(raised.value)


@pytest.mark.parametrize("key", ["raw_prompt", "freeform", "title", "comment", "change_request"])
def test_b5_the_text_is_found_under_each_key_in_use(key):
    assert parsed(params={key: "the words"}).title == "the words"


@pytest.mark.parametrize(
    ("fields", "assignee", "expected"),
    [
        ({"recipient_id": "me"}, None, True),
        ({"recipient_id": "other", "method": "count"}, None, False),
        ({"recipient_id": "other"}, "me", True),
        ({"method": "count"}, None, True),
        ({"params": {"capability": "count"}}, None, True),
        ({"method": "product.refine"}, None, True),
        ({}, None, False),
    ],
)
def test_x3_who_takes_a_task(fields, assignee, expected):
    assert takes("me", ["count", "product.*"], parsed(**fields), assignee) is expected


@pytest.mark.parametrize(
    "path", ["../out", "/abs", "a/../../b", ".git/x", "outbox", "C:\\x", ".", 7]
)
def test_b1_a_directory_outside_the_repository_or_on_another_is_refused(path):
    with pytest.raises(Invalid):
        Layout.parse(json.dumps({"directories_relative_to_repo_root": {"inbox": path}}).encode())


@seeded
@given(
    st.sampled_from(["method", "params", "id", "sender_id", "timestamp", "parent_id"]), json_values
)
def test_any_value_in_any_field_parses_or_is_invalid_with_an_inert_cause(key, value):
    try:
        found = parsed(**{key: value})
    except Invalid as error:
        assert str(error) == inert(str(error)) != ""
    else:
        assert found.title == inert(found.title)


@seeded
@given(st.binary())
def test_arbitrary_bytes_are_no_response(data):
    with pytest.raises(Invalid):
        parse_response("x", "res_x.json", data)


@seeded
@given(st.dictionaries(st.text(), json_values, max_size=3))
def test_what_we_write_reads_back(value):
    assert jsonfile.load_object(jsonfile.dump(value)) == json.loads(json.dumps(value))


@seeded
@given(st.text("ab./\\ -_\0\nG~1it", max_size=8))
def test_a_safe_id_is_one_harmless_path_part(name):
    assert not is_safe_id(name) or (can_check_out(name) and not set(name) & set("/\\\0\n"))
