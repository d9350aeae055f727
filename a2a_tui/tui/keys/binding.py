"""How a key is declared."""

from textual.binding import Binding, BindingType
from textual.keys import format_key


def key(
    binding_id: str, keys: str, action: str, meaning: str, footer: str = "", at_once: bool = False
) -> Binding:
    """`at_once` is for a key that moves the focus, so that what is typed ahead follows it."""
    return Binding(
        keys, action, footer, bool(footer), priority=at_once, tooltip=meaning, id=binding_id
    )


def bindings(*groups: tuple[Binding, ...]) -> list[BindingType]:
    return [binding for group in groups for binding in group]


def key_names(keys: str) -> list[str]:
    """As they are printed on a keyboard."""
    return [name if name == "enter" else format_key(name) for name in keys.split(",")]
