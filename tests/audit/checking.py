from a2a_tui.audit.report import audit
from a2a_tui.bus.transaction import transact


def found(who, **options):
    """The open findings after a sync, which must be the same with and without the cache."""
    who.sync()
    report = audit(who.bus, **options)
    assert report == audit(who.bus, anew=True, **options)
    failing = {(f.kind, f.commit, f.path) for f in report.findings if f.fails}
    assert report.ok == (not failing)
    return failing


def pushed(plain, message="Work by hand"):
    plain.push(message)
    return plain.git("rev-parse", "HEAD")


def signed(who, files, message="By hand"):
    """Commit these files, or remove them, under a participant's key."""

    def decide(draft):
        for path, text in files.items():
            draft.put(path, text.encode() if isinstance(text, str) else text)
        draft.commit(message)

    transact(who.bus, decide)
    return who.bus.tip().commit


def edit(plain, path, old, new):
    text = (plain.root / path).read_text()
    assert old in text
    plain.write(path, text.replace(old, new))
