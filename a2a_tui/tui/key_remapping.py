"""Keys that a person has chosen in place of ours."""

from collections.abc import Mapping
from difflib import get_close_matches

from textual.app import App
from textual.binding import Binding

from a2a_tui.errors import InputError
from a2a_tui.local.preferences import preferences_file
from a2a_tui.tui.keys import SECTIONS, key_names

BY_ID = {binding.id: binding for group in SECTIONS.values() for binding in group}
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown"}


def checked_keymap(chosen: Mapping[str, str]) -> dict[str, str]:
    for binding_id, keys in chosen.items():
        if binding_id not in BY_ID or not keys.strip():
            cause = "names no key" if binding_id in BY_ID else _no_such_id(binding_id)
            raise InputError(f"{preferences_file()}: keys.{binding_id} {cause}")
    return {id: ",".join(map(_canonical, keys.split(","))) for id, keys in chosen.items()}


def names_in_use(app: App[object], binding: Binding) -> list[str]:
    return key_names(app._keymap.get(binding.id or "", binding.key))


def key_for(app: App[object], binding_id: str) -> str:
    """Return the name of the key in use for a binding, for a hint such as "press c"."""
    return names_in_use(app, BY_ID[binding_id])[0]


def _no_such_id(binding_id: str) -> str:
    nearest = get_close_matches(binding_id, [id for id in BY_ID if id], n=1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    return f"is no id.{guess} Without that line the console opens, and its help (?) lists the ids"


def _canonical(key: str) -> str:
    """Return Textual's spelling of a key. A lone letter keeps its case, to tell r from R."""
    key = key.strip()
    return key if len(key) == 1 else _SPELLINGS.get(key.lower(), key.lower())
