"""One claimed task, from staging its files to a result that is safe on disk."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.assistant_settings import OWN_FILES, rename_inputs, renamed_meanwhile
from a2a_tui.agents.budget import count_run
from a2a_tui.agents.forwarder import journal
from a2a_tui.agents.forwarder.kind import ForwarderKind
from a2a_tui.agents.handler import RetryLater, TaskFailed
from a2a_tui.agents.handler_process import Command, Interrupted, Log
from a2a_tui.agents.handler_workspace import Workspace
from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.agents.rest_notices import resting_until
from a2a_tui.agents.sandbox_policy import sandboxed
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob, FileChanged
from a2a_tui.local import conversations
from a2a_tui.local.branch_changes import BranchChange, record_branch_change
from a2a_tui.local.permission_requests import DIRECTORY_VARIABLE
from a2a_tui.local.spool import is_quarantined
from a2a_tui.protocol import response
from a2a_tui.protocol.conversation import is_steer
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.limits import REST_ROUNDS
from a2a_tui.protocol.sealed import BrokenSeal, Locked
from a2a_tui.protocol.task import State
from a2a_tui.protocol.usage import Usage, with_usage
from a2a_tui.queries.live_logs import log_path
from a2a_tui.sandbox.mechanism import Unenforceable
from a2a_tui.system.files import regular_files, remove_tree
from a2a_tui.system.processes import start_time
from a2a_tui.system.untrusted_files import linked_from_outside
from a2a_tui.tasks.conversation_folder import conversation_of
from a2a_tui.tasks.dependencies import commits_before
from a2a_tui.tasks.publish import Answer, context_of, failure, save_answer, success
from a2a_tui.text import one_line
from a2a_tui.worker.assistant_home import with_assistant_home
from a2a_tui.worker.claiming import Claimed
from a2a_tui.worker.events import Event, Notice, TaskFinished, TaskStarted
from a2a_tui.worker.sandbox_channels import with_channels

PREPARING = "preparing"
"""The subject of a trouble that comes after a claim, so a claim does not show it mended."""


class Execution:
    def __init__(
        self,
        bus: Bus,
        tip: Snapshot,
        claimed: Claimed,
        emit: Callable[[Event], None],
        on_end: Callable[[], None],
    ) -> None:
        self.run, self.agent_name, self.agent = claimed.run, claimed.agent_name, claimed.agent
        self.renewed_at, self.lease = time.monotonic(), claimed.lease
        self._began = time.time()
        self.has_ended = False
        self.has_result = False
        self._bus, self._tip, self._emit, self._on_end = bus, tip, emit, on_end
        self._record = Record(tip, self.run.task_id)
        self._stop, self._go = threading.Event(), threading.Event()
        self._cancellation: str | None = None
        self._is_steered = False
        self._thread = threading.Thread(target=self._main, name=self.run.task_id, daemon=True)

    def start(self) -> None:
        """Start the thread, which waits for `begin`."""
        self._thread.start()

    def begin(self) -> None:
        """Let the handler start, unless its agent has begun to rest since the claim."""
        if self._bus.rests.of(self.agent_name).is_on:
            self.interrupt()
            return
        self._began = time.time()
        self._emit(TaskStarted(self.run.task_id, self.agent_name))
        self._go.set()

    def interrupt(self) -> None:
        """End the handler and leave the task unanswered."""
        self._stop.set()
        self._go.set()

    def cancel(self, by: str | None, *, for_steer: bool) -> None:
        what = "steered" if for_steer else "canceled"
        self._is_steered = for_steer
        self._cancellation = one_line(f"{what} by {by or 'a participant'}")
        self.interrupt()

    @property
    def is_canceled(self) -> bool:
        return self._cancellation is not None

    def join(self) -> None:
        self._thread.join()

    def _main(self) -> None:
        try:
            self._keep(self._answer())
            if self._cancellation is None:
                with suppress(OSError, BusError):
                    self._bus.rests.note_answer(self.agent_name, self.run.task_id, self._began)
        except Interrupted:
            pass
        except (OSError, BusError) as error:
            # This machine's fault, not the task's: it goes back for another try.
            detail = f"IO_FAILURE while preparing {self.run.task_id}: {error}"
            self._emit(Notice(detail))
            # First, as the half-made copy may be what fills the disk.
            remove_tree(self._bus.runs.scratch(self.run.nonce))
            with suppress(OSError):
                self._bus.failures.add(PREPARING, self.run.task_id, detail)
        finally:
            self.has_ended = True
            self._on_end()

    def _answer(self) -> Answer:
        try:
            return self._work()
        except TaskFailed as failed:
            code, message = failed.code, str(failed)
        except BrokenSeal as broken:
            code, message = ErrorCode.INVALID_PARAMS, f"a file was refused: {broken}"
        except (Unenforceable, Locked) as problem:  # Since the claim; it now stays queued.
            self._emit(Notice(f"{self.run.task_id} goes back to the queue: {problem}"))
            raise Interrupted from None
        except RetryLater as later:
            self._rest(later)
            raise Interrupted from None
        except Interrupted:
            if self._cancellation is None:
                raise
            code, message = ErrorCode.CANCELED, self._cancellation
        except (OSError, BusError):
            raise
        except Exception as error:  # A fault of ours must not make one task run for ever.
            code, message = ErrorCode.HANDLER_FAILED, f"the worker failed: {error!r}"
        usage = self._bus.spending.on_task(self.run.task_id)
        if not (usage or (usage is not None and usage.partial and self._is_assistant)):
            usage = None
        return failure(self._record, self.agent_name, code, message, usage)

    @property
    def _is_assistant(self) -> bool:
        return isinstance(self.agent.kind, AcpKind | PresetKind)

    def _rest(self, later: RetryLater) -> None:
        name, task_id, why = self.agent_name, self.run.task_id, str(later)
        rest = self._bus.rests.start(name, why, later.seconds, task_id=task_id, began=self._began)
        news = f"{name} gave {task_id} back, and is {resting_until(rest.until)}"
        news += f": {why}" if why else ""
        self._emit(Notice(news))
        if task_id in rest.exhausted_tasks:
            advice = "It now waits for you in `a2a-tui escalations`"
            self._emit(Notice(f"{task_id} has gone back {REST_ROUNDS} times. {advice}"))
        with suppress(OSError), log_path(self._bus, task_id).open("ab") as log:
            log.write(f"a2a-tui: {news}\n".encode(errors="replace"))

    def _work(self) -> Answer:
        self._go.wait()
        if self._stop.is_set():
            raise Interrupted
        bus, tip, record, run = self._bus, self._tip, self._record, self.run
        if why := record.body.why_closed:
            raise Locked(why)
        workspace = Workspace(self._bus.runs.scratch(run.nonce))
        workspace.prepare(record, context := context_of(bus, tip, record, self.agent_name))
        if self._is_assistant:
            rename_inputs(workspace.root / name for name in ("input", "context", "after"))
        lineage = [record, *context.ancestors]
        command = Command(
            arguments=self.agent.kind.handler_command(),
            directory=workspace.work,
            environment=workspace.environment(run.task_id, self.agent)
            | self.agent.kind.handler_variables(self.agent)
            | self._directories(lineage),
            stdin=workspace.request,
            timeout=self.agent.timeout,
            mark=run.nonce,
            winds_down=self.agent.kind.winds_down,
        )
        command = sandboxed(command, bus, self.agent, workspace.root)
        log_file = log_path(self._bus, run.task_id)
        log_file.parent.mkdir(exist_ok=True)
        with log_file.open("ab", buffering=0) as log:
            if self.agent.repo:
                result, patches = self._code(command, log, lineage)
            else:
                result, patches = (
                    self._in_folder(command, log, workspace.root / "output", lineage),
                    {},
                )
        result = with_usage(result, bus.spending.on_task(run.task_id))
        files = workspace.artifacts(patches, is_sandboxed=bool(self.agent.sandbox))
        return success(bus, tip, record, self.agent_name, result, files)

    def _directories(self, lineage: list[Record]) -> dict[str, str]:
        """Return the variables that say where a kind keeps what must outlast its process."""
        if isinstance(self.agent.kind, ForwarderKind):
            own = journal.Journal.of(self._bus.clone.state, self.agent_name, self.agent.kind.a2a)
            return {journal.DIRECTORY_VARIABLE: str(own.directory)}
        if not self._is_assistant:
            return {}
        conversation = conversation_of(self._bus, self._tip, lineage, self.agent_name)
        found = {conversations.DIRECTORY_VARIABLE: str(conversation.directory)}
        if isinstance(self.agent.kind, AcpKind):
            found[DIRECTORY_VARIABLE] = str(self._bus.permissions.directory)
        return found

    def _run(self, command: Command, log: Log) -> dict[str, Any]:
        if command.arguments != self.agent.kind.handler_command():  # A set-up or a check.
            return command.run(log, self._stop, self._note_process)
        stated: list[Usage] = []
        is_cut_short = False
        try:
            with (
                with_channels(command, self._bus, self.agent.kind, self.run.task_id) as heard,
                with_assistant_home(heard, self.agent, log) as at_home,
            ):
                return at_home.run(log, self._stop, self._note_process, stated.append)
        except (Interrupted, TaskFailed) as ending:
            is_cut_short = isinstance(ending, Interrupted) or ending.code == ErrorCode.TIMED_OUT
            raise
        finally:
            self._count(next(iter(stated), None), is_cut_short)

    def _count(self, stated: Usage | None, is_cut_short: bool) -> None:
        bus, name = self._bus, self.agent_name
        try:
            news = count_run(bus, self.run, name, stated=stated, is_cut_short=is_cut_short)
        except (OSError, BusError) as error:
            news = f"cannot record what {name} spent on {self.run.task_id}: {error}"
        if news:
            self._emit(Notice(news))

    def _in_folder(
        self, command: Command, log: Log, output: Path, lineage: list[Record]
    ) -> dict[str, Any]:
        """Run a handler whose work is its output folder.

        That folder is kept across a steer, and an assistant's across a rest too.
        """
        name, task_id = self.agent_name, self.run.task_id
        steered = partial(conversations.steered_files, self._bus.clone.state, name)
        steers = takewhile(lambda pair: is_steer(pair[0].id, pair[1].id), pairwise(lineage))
        earlier = [steered(parent.id) for _, parent in steers]
        rested = self._bus.rests.kept_files(name, task_id)
        if kept := next(
            (f for f in (rested, *earlier) if f.is_dir() and any(regular_files(f))), None
        ):
            settings = shutil.ignore_patterns(*OWN_FILES)
            with suppress(shutil.Error):  # All that can be copied has been.
                shutil.copytree(kept, output, symlinks=True, ignore=settings, dirs_exist_ok=True)
        if kept == rested:
            command = replace(command, environment={**command.environment, "A2A_RESUMED": "1"})
        try:
            with renamed_meanwhile(output) if self._is_assistant else nullcontext():
                result = self._run(command, log)
        except RetryLater:
            if self._is_assistant:
                self._put_by(output, rested)
                remove_tree(steered(task_id))  # The task may be steered while it rests.
                with suppress(OSError):
                    shutil.copytree(rested, steered(task_id), symlinks=True)
            raise
        except Interrupted:
            if self._is_steered:
                self._put_by(output, steered(task_id))
            raise
        for folder in (*earlier, steered(task_id)):
            remove_tree(folder)
        return result

    def _put_by(self, output: Path, target: Path) -> None:
        remove_tree(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        # The next run gets a copy, in which a hard link would be a file like any other.
        for name in linked_from_outside(output) if self.agent.sandbox else ():
            (output / name).unlink()
        if output.is_dir() and not output.is_symlink():
            output.rename(target)

    def _code(
        self, command: Command, log: Log, lineage: list[Record]
    ) -> tuple[dict[str, Any], dict[str, Blob]]:
        from a2a_tui.coding.run_task import CodingJob
        from a2a_tui.coding.workplace import BranchChanged

        name, scratch = self.agent_name, self._bus.runs.scratch(self.run.nonce)
        job = CodingJob(name, self.agent, lineage, command, self._run, log, self._stop, scratch)
        try:
            earlier = commits_before(self._bus, self._tip, self._record)
            return replace(job, earlier=earlier).carry_out()
        except BranchChanged as changed:
            change = BranchChange(self.run.task_id, str(changed), str(changed.directory))
            record_branch_change(self._bus.clone.state, change)
            raise

    def _note_process(self, pid: int) -> None:
        with suppress(OSError):  # The mark in its environment finds it too.
            self._bus.runs.record(replace(self.run, pid=pid, pid_started=start_time(pid)))

    def _keep(self, answer: Answer) -> None:
        """Save the answer. On a full disk it waits, for as long as this worker lives."""
        task_id, agent, nonce = self.run.task_id, self.agent_name, self.run.nonce
        is_first_try = True
        review = self.agent.review and self._cancellation is None
        while not self.has_result:
            try:
                name = save_answer(self._bus, self._record, agent, nonce, answer, review=review)
                self.has_result = True
            except (Invalid, FileChanged) as error:  # Sealing makes it longer.
                refusal = f"the result was refused: {error}"
                answer = failure(self._record, agent, ErrorCode.OUTPUT_REFUSED, refusal)
            except OSError as error:
                if is_first_try:
                    self._emit(
                        Notice(f"cannot save the result of {task_id}, still trying: {error}")
                    )
                is_first_try = False
                if self._stop.wait(1):
                    raise Interrupted from None
        self._bus.spending.forget_task(task_id)
        failures = self._bus.failures
        if any((t.subject, t.task_id) == (PREPARING, task_id) for t in failures.all()):
            failures.clear(PREPARING)
        saved = response.parse_response(task_id, "response.json", answer[0])
        if not is_quarantined(name):
            was_steered = self._is_steered and saved.state is State.CANCELED
            self._emit(TaskFinished(task_id, agent, saved.state, saved.check_failed, was_steered))
