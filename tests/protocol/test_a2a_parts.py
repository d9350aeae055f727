import pytest

from a2a_tui.protocol import a2a_parts
from a2a_tui.protocol.jsonfile import Invalid


def test_params_and_files_survive_protobuf():
    types = pytest.importorskip("a2a.types")
    from google.protobuf.json_format import MessageToDict, ParseDict

    params = {"raw_prompt": "hi", "n": 2**60 + 1, "x": 1.0, "links": [{"url": "urn:x"}]}
    files = {"charts/a.bin": bytes(range(256)), "empty": b""}
    wire = [
        MessageToDict(ParseDict(p, types.Part())) for p in a2a_parts.params_parts(params, files)
    ]
    content = a2a_parts.read_parts(wire)
    assert (content.as_params(), content.files) == (params, files)
    assert type(content.as_params()["x"]) is float


def test_exact_json_that_contradicts_its_data_is_ignored():
    part = a2a_parts.data_part({"n": 1}) | {"data": {"n": 2.0}}
    assert repr(a2a_parts.read_parts([part]).as_params()) == "{'n': 2}"


def test_file_names_are_safe_and_distinct():
    names = ["../../a.txt", "A.TXT", ".git", None, "a.txt/b", "d/e", "d"]
    parts = [{"kind": "file", "file": {"name": name, "bytes": "_w"}} for name in names]
    files = a2a_parts.read_parts(parts).files
    assert list(files) == ["a.txt", "A-2.TXT", "file", "file-4", "b", "d/e", "d-8"]
    assert set(files.values()) == {b"\xff"}


def test_data_cannot_steer_the_bus():
    asks, lists = {"status": "delegated", "tasks": []}, {"attachments": [{"path": "x"}]}
    assert a2a_parts.read_parts([{"data": asks}]).as_result() == {"data": asks}
    assert a2a_parts.read_parts([{"data": lists}]).as_params() == {"data": lists}
    assert a2a_parts.read_parts([{"data": {"a": 1}}, {"data": {"a": 2}}]).as_params() == {
        "data": [{"a": 1}, {"a": 2}]
    }


@pytest.mark.parametrize("parts", ["text", [{}], [{"raw": "%%"}], [3]])
def test_bad_parts_are_refused(parts):
    with pytest.raises(Invalid):
        a2a_parts.read_parts(parts)
