"""All calls to Apprise. As a program, it sends the `{url, title, body}` on its stdin."""

import json
import logging
import re
import sys
from urllib.parse import unquote

import apprise

logging.getLogger("apprise").propagate = False  # Its words may quote the URL.


def is_known(url: str) -> bool:
    return apprise.Apprise.instantiate(url) is not None


def _send(url: str, title: str, body: str) -> str | None:
    """Return why it was not delivered, or None if it was."""
    asset = apprise.AppriseAsset(interpret_emojis=False, interpret_escapes=False)
    sender = apprise.Apprise(asset=asset)
    if not sender.add(apprise.Apprise.instantiate(url, asset=asset) or []) or not sender:
        return "Apprise does not understand the URL"
    # Told that it is text, Apprise escapes it for a service that takes HTML or Markdown.
    if result := sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return None
    said = next((entry.message for entry in result.logs()), "the service did not take it")
    rest = url.partition("://")[2]
    for part in sorted(re.findall(r"[\w-]{4,}", f"{rest} {unquote(rest)}"), key=len, reverse=True):
        said = re.sub(re.escape(part), "…", said, flags=re.IGNORECASE)
    return said.rstrip(".")


if __name__ == "__main__":
    sys.exit(_send(**json.load(sys.stdin.buffer)))
