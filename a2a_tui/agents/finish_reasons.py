"""Tell, from the reason that a model's server gives for ending a reply, whether it is whole.

Servers that call themselves compatible pass on their model's own spelling.
"""

from typing import Literal

Ending = Literal["whole", "length", "filter", "other"]
_SPELLINGS: dict[Ending, str] = {
    "whole": "stop end_turn stop_sequence eos eos_token complete completed finished normal",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "filter": "content_filter content_filtered refusal safety recitation sensitive blocklist "
    "prohibited_content guardrail_intervened",
}
_ENDINGS = {word: ending for ending, words in _SPELLINGS.items() for word in words.split()}


def ending_of(reason: object) -> Ending | None:
    """Return what a reason means, or None if none is given. One that is unknown is "other"."""
    word = str(reason).strip().lower().replace("-", "_")
    return None if word in ("", "none", "null") else _ENDINGS.get(word, "other")


def why_unfinished(reason: object) -> str | None:
    """Return the words for a reason that leaves a reply unfinished."""
    return {
        "length": "it reached the model's length limit",
        "filter": "the model's content filter stopped it",
        "other": f"the model's server ended it for the reason {str(reason)[:80]!r}",
    }.get(ending_of(reason) or "")
