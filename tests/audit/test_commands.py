import csv
import io
import json

from a2a_tui.audit.commit_scanner import Scanner
from a2a_tui.audit.export import as_csv, trail
from a2a_tui.audit.report import audit
from a2a_tui.protocol.jsonfile import seconds
from tests.audit.checking import edit, pushed


def test_find_acknowledge_and_checkpoint(world, ann, plain):
    assert ann.json("audit")["findings"] == []
    plain.write("outbox/t/\x1b[2Jx", "forged")
    commit = pushed(plain)
    ann.sync()
    report = json.loads(ann.cli("audit", "--json", status=1).stdout)
    assert report["ok"] is False
    assert {(f["commit"], f["path"]) for f in report["findings"]} == {(commit, "outbox/t/\x1b[2Jx")}
    assert "\x1b" not in ann.cli("audit", status=1).stdout
    ann.cli("audit", "acknowledge", "nothing", "--reason", "x", status=2)
    ann.cli("audit", "acknowledge", commit[:7], "--reason", "meant")
    (file := world.root / "checkpoint").write_text(ann.cli("audit", "checkpoint").stdout)
    text = ann.cli("audit", "--checkpoint", file).stdout
    assert "Acknowledged by ann: meant" in text and "2 acknowledged" in text
    assert ann.json("audit", "export")[-1]["detail"] == "AUDIT acknowledge: meant"


def test_the_export_says_who_did_what(ann, plain):
    plain.move("q", "inbox", "processing")
    plain.commit()
    plain.answer("q", source="processing")
    plain.push()
    ann.sync()
    rows = trail(ann.bus)
    assert [(r["task_id"], r["action"], r["who"], r["signature"], r["signer"]) for r in rows] == [
        ("t", "sent", "ann", "verified", "ann"),
        ("t", "claimed", "echo", "verified", "ann"),
        ("t", "answered", "echo", "verified", "ann"),
        ("q", "sent", "ann", "verified", "ann"),
        ("q", "claimed", "plain", "unsigned", None),
        ("q", "answered", "plain", "unsigned", None),
    ]
    commit, when = plain.git("log", "-1", "--format=%H %at").split()
    assert (rows[-1]["commit"], seconds(rows[-1]["time"])) == (commit, int(when))


def test_no_cell_of_the_csv_is_a_formula(ann, plain):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\uff1d1", 'a";=1', "a\n=1", "Киев"]
    for number, name in enumerate(names):
        plain.drop(f"n{number}", sender_id=name, params={"raw_prompt": name})
    plain.push()
    ann.sync()
    text = as_csv(rows := trail(ann.bus)).decode("utf-8-sig")
    assert [row["who"] for row in rows[-len(names) :]] == names
    table = list(csv.DictReader(io.StringIO(text)))
    assert (len(table), table[-1]["who"], table[-10]["who"]) == (len(rows), "Киев", "'=1+1")
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@\uff1d"))]


def test_only_new_commits_are_read_and_a_damaged_cache_is_rebuilt(ann, plain, monkeypatch):
    edit(plain, "outbox/res_t.json", "done", "forged")
    plain.push()
    ann.sync()
    first, read, scan = audit(ann.bus), [], Scanner.scan
    monkeypatch.setattr(Scanner, "scan", lambda self, at: (read.append(at), scan(self, at)))
    ann.send(to="idle")
    assert audit(ann.bus).findings == first.findings != []
    assert read == [ann.bus.tip().commit]
    (ann.bus.clone.state / "audit-1.sqlite").write_text("damaged" * 1000)
    assert audit(ann.bus).findings == first.findings
