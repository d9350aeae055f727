import base64
import json
from pathlib import Path

import pytest

import a2a_tui
from a2a_tui.bus import secret_check
from a2a_tui.git.blob import Blob
from a2a_tui.local.secret_scan import findings_in
from tests.quarantine.fakes import SAMPLES, TOKEN, noise


def found(text):
    return list(findings_in(text, "notes", {}))


@pytest.mark.parametrize(("kind", "secret"), SAMPLES, ids=[kind for kind, _ in SAMPLES])
def test_each_kind_is_found_with_its_line_and_masked_however_json_wraps_it(kind, secret):
    text = f"one\r\ntwo\n{secret}\nfour"
    (finding,) = found(text)
    assert (finding.kind, finding.line) == (kind, 3)
    assert secret[-8:] not in str(finding) and finding.masked.endswith("****")
    in_codes = "".join(f"\\u{ord(character):04x}" for character in text)
    for wrapped in (json.dumps(text).replace("/", "\\/"), json.dumps(json.dumps(text)), in_codes):
        assert [finding.kind for finding in found(wrapped)] == [kind]


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost/db and https://ci:${CI_TOKEN}@host/x",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        'if line == "-----BEGIN RSA PRIVATE KEY-----":\n    return parse(line)',
        "region,sales\nASIA,3\nASIA_PACIFIC_AND_OCEANIA,4\nxoxo-1-love,5",
        "sha256 " + noise(64, "0123456789abcdef"),
        noise(30) + "AKIA" + noise(40, "ABCDEFGH"),
    ],
)
def test_placeholders_hashes_and_data_are_not_held(text):
    assert found(text) == []


def test_this_projects_own_files_are_clean():
    root = Path(a2a_tui.__file__).parent
    paths = [
        *root.rglob("*.py"),
        *root.parent.glob("docs/**/*.md"),
        *root.parent.glob("tests/quarantine/*.py"),
    ]
    assert len(paths) > 100
    assert [path for path in paths if found(path.read_text())] == []


@pytest.mark.parametrize("before", ["\x1b[32m", "?token%3D", "TOKEN=", "_"])
def test_a_secret_is_found_in_a_coloured_log_or_a_url(before):
    assert len(found(before + TOKEN)) == 1


def test_many_false_hints_do_not_hide_a_secret():
    assert [f.line for f in found("see ghp_ here\n" * 5000 + TOKEN)] == [5001]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_it_was_saved(ann, encoding):
    file = Blob.of(f"café\r\n{TOKEN}".encode(encoding))
    (finding,) = ann.bus.secret_check.parcel(Blob.of(b"{}"), {"keys.txt": file})
    assert (finding.place, finding.line) == ("keys.txt", 2)


def test_only_the_start_of_a_large_file_is_read(ann):
    filler, secret = b"a,b\n" * (secret_check.FILE_BYTES // 4), f" {TOKEN} ".encode()
    files = {"early": Blob.of(secret + filler), "late": Blob.of(filler + secret)}
    assert [f.place for f in ann.bus.secret_check.parcel(Blob.of(b"{}"), files)] == ["early"]


def test_a_file_inside_an_a2a_call_is_read(ann):
    part = {"raw": base64.b64encode(TOKEN.encode()).decode(), "filename": "env.txt"}
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [part]}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    (finding,) = ann.bus.secret_check.parcel(Blob.of(json.dumps(call).encode()), {})
    assert finding.place == "env.txt"
