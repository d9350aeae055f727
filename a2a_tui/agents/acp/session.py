"""Run one task as one prompt in an ACP session, new or loaded, and answer the agent's requests."""

import asyncio
import os
import shlex
import shutil
import sys
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from a2a_tui import __version__
from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.acp.permissions import Gate, title_of
from a2a_tui.agents.acp.progress import SessionProgress
from a2a_tui.agents.assistant_settings import SETTINGS
from a2a_tui.agents.coding_assistant import (
    assistant_environment,
    guarded_prompt,
    hand_back,
    refuse_changed_settings,
    working_directory,
)
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.agents.resume import Resumer
from a2a_tui.agents.usage_limits import usage_limit
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.conversations import Session
from a2a_tui.system.signals import exit_as_terminated, on_terminate
from a2a_tui.text import one_line

_AUTH_REQUIRED = acp.RequestError.auth_required().code
_LONGEST_MESSAGE = 64 * 2**20
_HANDSHAKE_SECONDS = 120
_STOPS = {
    "max_tokens": "reached its model's limit of tokens",
    "max_turn_requests": "reached its limit of steps",
    "refusal": "refused the task",
    "cancelled": "gave up",
}


class Listener:
    """It offers neither files nor terminals: the agent uses its own tools, and asks first."""

    def __init__(self, agent: AgentConfig, job: Job) -> None:
        self.gate = Gate(agent, job, self._log)
        self.progress = SessionProgress(job)
        self.refused: list[str] = []
        self.replayed: int | None = None
        """While a session is being loaded: how many of its old messages have come."""
        self._may_allow_for_good = AcpKind.of(agent).permissions == "allow"
        self._messages = [""]
        self._calls: dict[str, dict[str, Any]] = {}
        self._streaming: str | None = None

    @property
    def reply(self) -> str:
        """The last thing said. What came before a tool call was only commentary."""
        return next((text for text in reversed(self._messages) if text.strip()), "")

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if self.replayed is not None:
            self.replayed += isinstance(update, schema.UserMessageChunk | schema.AgentMessageChunk)
            return
        self.progress.read_update(session_id, update)
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._messages[-1] += text
                self._stream("", text)
                if text:
                    self.progress.doing("replying")
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._stream("[thinking] ", text)
                self.progress.doing("thinking")
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call = self._merged(update)
                has_ended = call.status in ("completed", "failed")
                self.progress.doing("after " * has_ended + title_of(call))
                if update.status or isinstance(update, schema.ToolCallStart):
                    self._log(f"[{call.status or 'pending'}] {title_of(call)}")
            case schema.AgentPlanUpdate(entries=entries):
                for entry in entries:
                    self._log(f"[plan, {entry.status}] {one_line(entry.content)}")

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        call = self._merged(tool_call)
        offered = {option.kind: option.option_id for option in options}
        # An agent may keep an "always" in its settings, beyond this task.
        for_good = offered.get("allow_always") if self._may_allow_for_good else None
        allowing = offered.get("allow_once", for_good)
        if allowing is None:
            refusal: str | None = "it could not be allowed for this task alone"
        else:
            self.progress.doing(f"asks permission: {title_of(call)}")
            refusal = await self.gate.refusal(call)
            self.progress.doing("was refused " * bool(refusal) + title_of(call))
        if self.gate.is_closed:
            return _outcome(None)
        if refusal is None:
            self._log(f"[allowed] {title_of(call)}")
            return _outcome(allowing)
        self.refused.append(f"{one_line(title_of(call), 150)} ({refusal})")
        self._log(f"[refused] {self.refused[-1]}")
        return _outcome(offered.get("reject_once"))

    def _merged(self, news: schema.ToolCallStart | schema.ToolCallUpdate) -> schema.ToolCallUpdate:
        """Return the tool call with this update applied.

        An update holds only the fields that changed.
        """
        if news.tool_call_id not in self._calls:
            self._messages.append("")
        fields = self._calls.setdefault(news.tool_call_id, {})
        fields |= {name: value for name, value in news if value is not None}
        return schema.ToolCallUpdate.model_construct(**fields)

    def _stream(self, label: str, text: str) -> None:
        start = "" if label == self._streaming else "\n" * (self._streaming is not None) + label
        print(start + text, end="", file=sys.stderr, flush=True)
        self._streaming = label

    def _log(self, line: str) -> None:
        print("\n" * (self._streaming is not None) + line, file=sys.stderr, flush=True)
        self._streaming = None


def _outcome(option_id: str | None) -> schema.RequestPermissionResponse:
    if option_id is None:
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
    chosen = schema.AllowedOutcome(outcome="selected", option_id=option_id)
    return schema.RequestPermissionResponse(outcome=chosen)


async def converse(agent: AgentConfig, job: Job) -> dict[str, Any]:
    program, *arguments = shlex.split(AcpKind.of(agent).acp)
    name, listener = os.path.basename(program), Listener(agent, job)
    if shutil.which(program) is None:
        raise TaskFailed(f"cannot start {name}: there is no such program on the worker's PATH")
    if AcpKind.of(agent).permissions != "allow":
        refuse_changed_settings(name, SETTINGS)
    spawned = acp.spawn_agent_process(
        cast(acp.Client, listener),
        program,
        *arguments,
        env=assistant_environment(),
        cwd=working_directory(job),
        transport_kwargs={"stderr": None, "limit": _LONGEST_MESSAGE},
    )
    async with spawned as (connection, process):
        try:
            session, told_of = await _open_session(connection, name, job, listener)
            stop = await _prompt(connection, session, guarded_prompt(agent, job, told_of), listener)
        except acp.RequestError as error:
            later = usage_limit(f"{error} {error.data or ''}", error.code)
            raise later or TaskFailed(_explained(name, error)) from None
        except ValidationError as error:
            job.log(str(error))
            raise TaskFailed(f"{name} gave an answer that is not valid ACP") from None
        except ConnectionError:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 2)
            # With no result, the worker quotes the end of the log, where the agent says why.
            sys.exit(f"\n{name} ended before it answered (status {process.returncode})")
    if stop == "end_turn":
        return hand_back(job, listener.reply, listener.refused)
    if stop == "cancelled" and listener.refused:
        cut = f"{name} stopped when a permission was refused, so its work may be unfinished."
        return hand_back(job, f"{cut}\n\n{listener.reply}", listener.refused)
    last_words = f". It last said:\n{listener.reply[-2000:]}" if listener.reply else ""
    raise TaskFailed(f"{name} {_STOPS[stop]}{last_words}")


async def _open_session(
    connection: acp.Agent, name: str, job: Job, listener: Listener
) -> tuple[str, str | None]:
    """Return the session's id and, if it was resumed, the last step that it knows of."""
    resumer = Resumer(job, name)
    us = schema.Implementation(name="a2a-tui", version=__version__)
    try:
        async with asyncio.timeout(_HANDSHAKE_SECONDS):
            hello = await connection.initialize(acp.PROTOCOL_VERSION, client_info=us)
            if hello.protocol_version != acp.PROTOCOL_VERSION:
                versions = f"{hello.protocol_version}, and a2a-tui {acp.PROTOCOL_VERSION}"
                raise TaskFailed(f"{name} speaks ACP version {versions}")
            can_load = bool(hello.agent_capabilities and hello.agent_capabilities.load_session)
            if not can_load and job.context_dir:
                resumer.say_anew("it does not offer session/load")
            earlier = resumer.earlier(can_fork=False) if can_load else None
            if earlier and await _load(connection, job, listener, resumer, earlier):
                return earlier.id, earlier.task_id
            link = resumer.conversation.file(resumer.task_id, "cwd").name if can_load else ""
            session = await connection.new_session(_directory(job, resumer, link), mcp_servers=[])
    except TimeoutError:
        silence = f"{name} opened no session in {_HANDSHAKE_SECONDS} s"
        raise TaskFailed(f"{silence}. Does its command lack a flag such as --acp?") from None
    if can_load:
        resumer.record(session.session_id, link)
    return session.session_id, None


async def _load(
    connection: acp.Agent, job: Job, listener: Listener, resumer: Resumer, earlier: Session
) -> bool:
    """Load a session, and return whether the agent still had it."""
    listener.replayed = 0
    try:
        await connection.load_session(_directory(job, resumer, earlier.link), earlier.id, [])
        await asyncio.sleep(0)  # The updates that came before its answer are handled as tasks.
        # An agent must replay the conversation. Qwen Code opens an empty one if it finds none.
        problem = None if listener.replayed else "it no longer has that session"
    except acp.RequestError as error:
        problem = f"session/load failed: {error}"
    finally:
        listener.replayed = None
    if problem:
        resumer.say_anew(problem)
        return False
    listener.progress.is_resumed = True
    resumer.record(earlier.id, earlier.link)
    resumer.say_resumed(earlier)
    return True


def _directory(job: Job, resumer: Resumer, link_name: str) -> str:
    """Return the session's working directory: by a link, if it may be loaded again.

    Agents file a session under that path, which must stay as each step gets a new worktree.
    """
    if not link_name:
        return str(working_directory(job))
    link = resumer.conversation.directory / os.path.basename(link_name)
    link.unlink(missing_ok=True)
    link.symlink_to(working_directory(job))
    return str(link)


async def _prompt(connection: acp.Agent, session: str, text: str, listener: Listener) -> str:
    """Send the prompt and return why the turn ended."""
    told_to_stop = asyncio.Event()
    on_terminate(asyncio.get_running_loop(), told_to_stop.set)

    async def relay_cancel() -> None:
        await told_to_stop.wait()
        listener.gate.is_closed = True
        await connection.cancel(session)

    relay = asyncio.create_task(relay_cancel())
    try:
        block = schema.TextContentBlock(type="text", text=text)
        listener.progress.read_response(response := await connection.prompt(session, [block]))
        return response.stop_reason
    finally:
        relay.cancel()
        if told_to_stop.is_set():
            exit_as_terminated()


def _explained(name: str, error: acp.RequestError) -> str:
    said = one_line(f"{error} {error.data or ''}", 1000)
    if error.code == _AUTH_REQUIRED:
        remedy = "Sign in with it on the worker's machine, or pass its key with --env NAME"
        return f"{name} is not signed in. {remedy}. It says: {said}"
    return f"{name} failed: {said}"
