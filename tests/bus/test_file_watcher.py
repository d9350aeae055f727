import threading

from a2a_tui.bus.file_watcher import watching
from a2a_tui.system.files import replacing


def test_the_spool_gives_a_hint_only_when_a_file_is_whole(ann):
    hint = threading.Event()
    with watching(ann.bus, hint.set, lambda: None):
        with replacing(ann.bus.spool.directory / "parcel") as file:
            file.write(b"half")
            file.flush()
            assert not hint.wait(0.3)
        assert hint.wait(30)
