"""The keys of the gateways."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

GATEWAYS = (
    key("gateways.start", "n", "start", "Start a gateway", "Start", at_once=True),
    key("gateways.stop", "x", "stop", "Stop the gateway", "Stop"),
    key("gateways.copy", "y", "copy", "Copy its address", "Copy address"),
    key("gateways.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
STARTING = (
    key("serve.confirm", "enter,ctrl+s", "submit", "Start the gateway", "Start"),
    key("serve.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("serve.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("serve.close", "escape,ctrl+c", "dismiss", "Close", "Close"),
)
SECTIONS: dict[str, tuple[Binding, ...]] = {
    "A2A gateways": GATEWAYS,
    "Starting a gateway": STARTING,
}
