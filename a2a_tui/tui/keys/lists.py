"""The keys that filter and fold the panes."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

LISTS = (
    key("list.filter", "slash", "filter", "Filter, and search all text", "Filter", at_once=True),
    key("list.keep", "enter,down", "keep_filter", "Go to the filtered list", "Keep", at_once=True),
    key("list.clear", "escape", "clear_filter", "Clear the filter", "Clear", at_once=True),
    key("list.fold", "z", "fold", "Fold or unfold what follows from a task"),
    key("list.fold-all", "Z", "fold_all", "Fold or unfold the whole history"),
)

SECTIONS: dict[str, tuple[Binding, ...]] = {"Lists": LISTS}
