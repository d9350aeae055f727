"""Write or edit a comment on lines of a diff."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from a2a_tui.coding.patch_parser import shown_path
from a2a_tui.local.review_comments import Comment, ReviewComments
from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.forms.base import Form, Message
from a2a_tui.tui.widgets.key_footer import KeyFooter

_QUOTED = 4


class CommentForm(Form, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.COMMENT)
    AUTO_FOCUS = "#text"
    DEFAULT_CSS = """
    CommentForm {
        #quoted { color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
        #text { height: 5; margin-top: 1; }
    }
    """

    def __init__(
        self,
        comments: ReviewComments,
        comment: Comment,
        drafts: dict[object, str],
        saved: Callable[[], None],
    ) -> None:
        """`drafts` holds what was typed and not saved, for when these lines are chosen again."""
        super().__init__()
        self._comments, self._comment, self._drafts, self._saved = comments, comment, drafts, saved
        self._key = comment.id if comment.text else (comment.path, comment.where)
        text = drafts.pop(self._key, "") or inert(comment.text)
        self._text = Message(text, id="text", compact=True, placeholder="What should change here?")

    def compose(self) -> ComposeResult:
        quoted = self._comment.quoted
        lines = [inert(line[:200]).expandtabs(4) for line in quoted[:_QUOTED]]
        lines += [f"and {len(quoted) - _QUOTED:,} more"] if quoted[_QUOTED:] else []
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(f"{shown_path(self._comment.path)}, {self._comment.where}")
            yield Static(Content("\n".join(lines)), id="quoted")
            yield self._text
            yield Static(id="status")
        yield KeyFooter()

    def on_mount(self) -> None:
        self._text.move_cursor(self._text.document.end)

    def action_submit(self) -> None:
        comment = replace(self._comment, text=self._text.text.strip())

        async def save() -> None:
            await asyncio.to_thread(self._comments.save, comment)
            self._saved()
            await self.close_if_in_front()

        if comment.text:
            self.submit(save, "The comment is not saved")
        else:
            self.say("Write a comment, or press Esc.", error=True)

    def action_close(self) -> None:
        if not self.is_submitted:
            self._drafts[self._key] = self._text.text
        self.dismiss()
