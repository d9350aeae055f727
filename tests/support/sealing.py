"""Look for words that should have stayed sealed, and forge what a partner with push access can."""

import json
import subprocess


def objects_of(repository):
    """Return every object of a repository, inflated: files, names and commit messages."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repository, capture_output=True, check=True).stdout


def files_under(*folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return b"\n".join(bytes(path) + path.read_bytes() for path in paths)


def leaked(data, *words):
    return [word for word in words if word.encode().lower() in data.lower()]


def on_the_bus(world, path):
    return json.loads(world.read(path))


def push_signed(participant, files):
    """Write files, given as JSON values or bytes, in a commit that this participant signs."""
    from a2a_tui.bus.transaction import transact

    def decide(draft):
        for path, content in files.items():
            is_json = isinstance(content, dict)
            draft.put(path, json.dumps(content).encode() if is_json else content)
        draft.commit("Change files")

    transact(participant.bus, decide)
