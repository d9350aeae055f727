"""The preset kind's handler: run a coding assistant on one task."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from a2a_tui.agents import coding_assistant
from a2a_tui.agents.handler import Job, TaskFailed, run_handler
from a2a_tui.agents.preset.catalog import PRESETS, Preset
from a2a_tui.agents.preset.environment import GEMINI_EVENTS, environment
from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.agents.preset.output_parsers import (
    Transcript,
    aider_cut_off,
    aider_error,
    aider_reply,
    aider_usage,
    cursor_error,
    gemini_cut_off,
    opencode_error,
)
from a2a_tui.agents.preset.resume import resume_arguments
from a2a_tui.agents.resume import Resumer
from a2a_tui.agents.usage_limits import is_permanent, usage_limit
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig, own_settings
from a2a_tui.local.conversations import Session
from a2a_tui.local.progress_file import Report, Reporter, SessionUsage
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.usage import Usage
from a2a_tui.sandbox.choose import INSIDE_VARIABLE
from a2a_tui.system.files import regular_files, remove_tree
from a2a_tui.system.processes import kill_with_children

_KEPT_LOG_BYTES = 8000
_SILENT_SECONDS = 120
_ERRORS_ON_STDERR = ("claude", "cursor", "opencode")
_CAN_IGNORE = ("claude", "opencode")
"""Those that can be told to ignore the settings in their working directory."""
_NOT_AS_ROOT = (
    "it refuses --permissions allow to root. Add the agent with --sandbox or with --permissions "
    "edits, or run the worker as another user"
)


def answer(agent: AgentConfig, job: Job) -> dict[str, Any]:
    kind = PresetKind.of(agent)
    preset = kind.checked_preset(agent)
    job.log(f"{kind.preset} runs with permissions '{kind.policy}', and cannot ask for more")
    if kind.preset == "codex" and kind.policy != "allow" and INSIDE_VARIABLE in os.environ:
        _check_that_codex_nests(kind.policy)
    # With "allow" the others may run any command as it is.
    if kind.preset == "aider" or (kind.policy != "allow" and kind.preset not in _CAN_IGNORE):
        coding_assistant.refuse_changed_settings(kind.preset, preset.settings)
    elif kind.policy != "allow" and (changed := coding_assistant.changed_settings(preset.settings)):
        job.log(f"the repository's settings are off, as an earlier task changed {changed[0]}")
    resumer = Resumer(job, kind.preset)
    earlier = resumer.earlier(can_fork=preset.can_fork)
    seen, status = (earlier and _resumed(agent, job, resumer, earlier)) or _turn(
        agent, job, resumer
    )
    if seen.error:
        raise TaskFailed(f"{kind.preset} failed: {seen.error[:2000]}")
    if seen.cut_off:
        said = f". It last said:\n{seen.reply[-2000:]}" if seen.reply.strip() else ""
        raise TaskFailed(f"the answer of {kind.preset} is unfinished: {seen.cut_off}{said}")
    has_work = any(regular_files(job.output_dir)) or (job.in_repository and preset.read_event)
    if status or not (seen.reply.strip() or has_work):
        # With no result, the worker quotes the end of the log, where the assistant says why.
        sys.exit(f"\n{kind.preset} ended without an answer (status {status})")
    return coding_assistant.hand_back(job, seen.reply, seen.refused) | {"permissions": kind.policy}


def _check_that_codex_nests(policy: str) -> None:
    """Fail if Codex's own sandbox, which is all that holds it to a policy, cannot start in ours.

    Each of its commands would fail, and it would still end well.
    """
    trial = subprocess.run(
        ["codex", "sandbox", "--", "true"], stdin=subprocess.DEVNULL, capture_output=True
    )
    if trial.returncode and (b"bwrap" in trial.stderr or b"bubblewrap" in trial.stderr):
        os.write(2, trial.stderr)
        raise TaskFailed(
            f"codex cannot be held to '{policy}' here, as its own sandbox does not start inside "
            "this one. With --permissions allow it runs under this sandbox alone"
        )


def _resumed(
    agent: AgentConfig, job: Job, resumer: Resumer, earlier: Session
) -> tuple[Transcript, int] | None:
    """Go on with a session. None if that failed before the model had done anything."""
    try:
        seen, status = _turn(agent, job, resumer, earlier)
    except InputError as lost:
        resumer.say_anew(str(lost))
        return None
    has_worked = (seen.usage and seen.usage.output_tokens) or seen.action.startswith("after ")
    if has_worked or (seen.reply.strip() and not (status or seen.error)):
        return seen, status
    resumer.say_anew(f"the resume failed: {seen.error or f'no answer, status {status}'}")
    return None


def _turn(
    agent: AgentConfig, job: Job, resumer: Resumer, earlier: Session | None = None
) -> tuple[Transcript, int]:
    """Run the assistant once. Return what it said and its exit status, or raise RetryLater."""
    kind = PresetKind.of(agent)
    preset, chat = kind.checked_preset(agent), resumer.conversation.file(resumer.task_id, "md")
    # Among the run's own directories, which the worker clears even after a kill.
    # In a sandbox, only the temporary one among them can be written.
    scratch = Path(
        tempfile.mkdtemp(dir=None if INSIDE_VARIABLE in os.environ else job.input_dir.parent)
    )
    if kind.preset == "aider" and job.in_repository and INSIDE_VARIABLE in os.environ:
        _stage_elsewhere(scratch)
    env = environment(agent, job, scratch)
    words = _command_line(agent, preset, job, scratch, chat, env)
    if earlier:
        words += resume_arguments(agent, earlier, chat, scratch, env)
        resumer.say_resumed(earlier)
        # Cursor does not say whether it found the session, so it is told the history as well.
        told_of = earlier.task_id if preset.can_fork else None
        prompt = coding_assistant.guarded_prompt(agent, job, told_of)
        prompt = f"{coding_assistant.about_new_directory(job)}\n\n{prompt}"
    else:
        chat.unlink(missing_ok=True)
        prompt = coding_assistant.guarded_prompt(agent, job)
    (scratch / "prompt.md").write_bytes(prompt.encode(errors="replace"))
    if kind.preset == "aider":
        resumer.record(chat.name)
    known = len(_text(chat))  # Of earlier steps.
    seen, status, log = _run(
        agent, job, scratch, words, env, resumer, earlier, lambda: _text(chat)[known:]
    )
    error = seen.error or (cursor_error(log) if status and kind.preset != "claude" else "")
    if status and "cannot be used with root" in log:
        seen.error = _NOT_AS_ROOT
    if (telemetry := scratch / GEMINI_EVENTS).is_file():
        with telemetry.open(encoding="utf-8", errors="replace") as lines:
            seen.cut_off = seen.cut_off or gemini_cut_off(lines)
    if kind.preset == "aider":
        seen.reply = aider_reply(_text(scratch / "llm.txt"))
        error = seen.error = aider_error(said := _text(chat)[known:])
        seen.cut_off = aider_cut_off(said)
        for cache in coding_assistant.working_directory(job).glob(".aider.tags.cache.*"):
            remove_tree(cache)
    if error and (later := usage_limit(error, seen.status, seen.headers, seen.resets_at)):
        raise later
    return seen, status


def _run(
    agent: AgentConfig,
    job: Job,
    scratch: Path,
    words: list[str],
    env: dict[str, str],
    resumer: Resumer,
    earlier: Session | None,
    read_chat: Callable[[], str],
) -> tuple[Transcript, int, str]:
    """Return what the assistant said, its exit status and the end of its stderr, if read."""
    seen, log, name = Transcript(), bytearray(), PresetKind.of(agent).preset
    preset, reporter, recorded = PRESETS[name], Reporter(), None
    with (
        (scratch / "prompt.md").open("rb") as prompt,
        subprocess.Popen(
            words,
            cwd=coding_assistant.working_directory(job),
            env=env,
            # aider would take the task's lines as answers to its own questions.
            stdin=prompt if "{prompt}" not in "".join(preset.arguments) else subprocess.DEVNULL,
            stdout=subprocess.PIPE if preset.read_event else sys.stderr,
            stderr=subprocess.PIPE if name in _ERRORS_ON_STDERR else None,
        ) as process,
    ):
        relay = threading.Thread(target=_relay, args=(process.stderr, log), daemon=True)
        relay.start()
        if name == "opencode":
            watched = process, seen, log, min(_SILENT_SECONDS, agent.timeout / 2)
            threading.Thread(target=_end_long_wait, args=watched, daemon=True).start()
        for line in process.stdout or ():
            assert preset.read_event
            if name == "opencode":
                log.clear()  # It has got past what it logged.
            try:
                preset.read_event(seen, jsonfile.load_object(line))
            except jsonfile.Invalid:
                job.log(line.decode(errors="replace").rstrip())
            if seen.session_id and seen.session_id != recorded:  # At once, as it may be steered.
                resumer.record(recorded := seen.session_id)
            reporter.write(_report(seen, job, earlier))
        if name == "aider":
            _follow_aider(process, scratch / "events.jsonl", reporter, read_chat)
        process.wait()
        relay.join(5)  # A process that it left behind may hold the pipe open.
    return seen, process.returncode, log.decode(errors="replace")


def _stage_elsewhere(scratch: Path) -> None:
    """Give git an index and objects that can be written, since aider adds each file it makes."""
    asking = ["git", "rev-parse", "--git-path", "index", "--git-path", "objects"]
    index, objects = os.fsdecode(subprocess.check_output(asking)).splitlines()
    (scratch / "objects/info").mkdir(parents=True)
    (scratch / "objects/info/alternates").write_bytes(os.fsencode(os.path.abspath(objects)))
    os.environ["GIT_INDEX_FILE"] = str(shutil.copyfile(index, scratch / "index"))
    os.environ["GIT_OBJECT_DIRECTORY"] = str(scratch / "objects")


def _report(seen: Transcript, job: Job, earlier: Session | None) -> Report:
    session, id = None, seen.session_id or ""
    if id or seen.session_usage:
        usage = seen.session_usage or Usage()
        session = SessionUsage(id, usage, earlier is not None, earlier.id if earlier else "")
    return Report(coding_assistant.as_action(job, seen.action), seen.usage, session)


def _follow_aider(
    process: subprocess.Popen[bytes], events: Path, reporter: Reporter, read_chat: Callable[[], str]
) -> None:
    """Report aider's figures until it ends. It writes them to a file, and prints no events."""
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        reporter.write(Report(usage=aider_usage(_text(events))))
        if process.returncode is None and is_permanent(aider_error(read_chat())):
            kill_with_children(process.pid)  # It would send the same request again and again.


def _end_long_wait(
    process: subprocess.Popen[bytes], seen: Transcript, log: bytearray, patience: float
) -> None:
    """End OpenCode if it stays silent after a limit, which it would sleep through or retry."""
    waited = 0
    while process.returncode is None:
        time.sleep(1)
        error = opencode_error(log.decode(errors="replace"))
        waited = waited + 1 if usage_limit(error) or is_permanent(error) else 0
        # Other requests that are too large, it shortens by itself.
        if waited > patience or (is_permanent(error) and "per min" in error):
            seen.error = error
            kill_with_children(process.pid)
            return


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.exists() else ""


def _relay(stream: IO[bytes] | None, end: bytearray) -> None:
    """Copy a stream to the log, and keep its end."""
    with suppress(OSError, ValueError):
        while stream and (chunk := os.read(stream.fileno(), 4096)):
            os.write(2, chunk)
            end[:] = (end + chunk)[-_KEPT_LOG_BYTES:]


def _command_line(
    agent: AgentConfig, preset: Preset, job: Job, scratch: Path, chat: Path, env: dict[str, str]
) -> list[str]:
    kind = PresetKind.of(agent)
    places = {"prompt": scratch / "prompt.md", "scratch": scratch, "chat": chat}
    words = [preset.program, *(word.format(**places) for word in preset.arguments)]
    words += preset.permissions[kind.policy]
    if kind.model:
        words.append(f"--model={kind.model}")
    if kind.preset == "codex" and env.get("CODEX_API_KEY") and env.get("OPENAI_BASE_URL"):
        words.append(f"--config=openai_base_url={json.dumps(env['OPENAI_BASE_URL'])}")
    is_held = kind.preset == "claude" and kind.policy != "allow"
    if is_held and coding_assistant.changed_settings(preset.settings):
        words += ["--setting-sources=user", "--strict-mcp-config"]
    readable = coding_assistant.readable_directories(job)
    if preset.directory_flag:
        words += [f"{preset.directory_flag}={path}" for path in readable]
    if kind.preset == "aider":
        # It opens no file by itself, and would make a repository where there is none.
        words += [f"--read={path}" for path in readable if any(regular_files(path))]
        words += [] if job.in_repository else ["--no-git"]
    return words


if __name__ == "__main__":
    run_handler(lambda job: answer(own_settings(), job))
