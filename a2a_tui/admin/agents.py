"""Add, change and remove this machine's agents, and warn of settings that will not work."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from a2a_tui.agents.budget import rest_if_spent
from a2a_tui.agents.manifests import (
    other_servers,
    stage_manifest,
)
from a2a_tui.agents.rest_notices import stage_rest_notice
from a2a_tui.agents.sandbox_policy import refuse_contradictions
from a2a_tui.agents.settings_checks import anchored, refuse_shell_syntax
from a2a_tui.agents.standard_roles import ROLES, shipped_manifest
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.agent_kinds import settings_of_all_kinds
from a2a_tui.local.config import AgentConfig, CodingSettings, CommonSettings, Config
from a2a_tui.local.tomlfile import explain
from a2a_tui.protocol.safe_names import checked_id


def agent_from(given: Mapping[str, Any]) -> AgentConfig:
    """Return the agent that a command line or a form describes, skipping what is no setting."""
    names = CommonSettings.model_fields | CodingSettings.model_fields | settings_of_all_kinds()
    settings = {name: given.get(name) for name in names}
    for name in ("allow_read", "allow_write"):
        settings[name] = [existing_path(name, path) for path in settings[name] or ()]
    try:
        agent = AgentConfig.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if line := agent.kind.user_command:
        refuse_shell_syntax("command", line)
        return agent.with_kind_settings(**{agent.kind.name: anchored(line, agent.repo)})
    return agent


def existing_path(setting: str, path: str) -> str:
    if not os.path.exists(full := os.path.expanduser(path)):
        raise InputError(f"--{setting.replace('_', '-')}: there is no file or folder '{path}'")
    return os.path.abspath(full)


def complete(name: str, agent: AgentConfig) -> AgentConfig:
    """Add the defaults of its kind and of its role."""
    if not agent.role and name in ROLES and agent.kind.takes_role_from_name:
        agent = agent.model_copy(update={"role": name})
    agent = agent.kind.prepare(agent)
    if agent.repo:
        from a2a_tui.coding.validate_settings import prepare

        agent = prepare(agent)
    if agent.key_env and agent.key_env not in agent.env and not agent.kind.is_person:
        agent = agent.model_copy(update={"env": [*agent.env, agent.key_env]})
    shipped = shipped_manifest(agent.role) if agent.role else {}
    wanting = [key for key in ("capabilities", "description") if not getattr(agent, key)]
    return agent.model_copy(update={key: shipped[key] for key in wanting if key in shipped})


def missing_program(agent: AgentConfig) -> str | None:
    program = next(iter(shlex.split(agent.kind.user_command or "")), None)
    return program if program and shutil.which(program) is None else None


def ignored_settings_warning(agent: AgentConfig) -> str | None:
    """Return a warning that names the settings without effect on this agent, if it has any."""
    names = ["option" if name == "options" else name for name in agent.ignored_settings()]
    flags = [f"--{name.replace('_', '-')}" for name in names]
    verb = "has" if len(flags) == 1 else "have"
    return f"{', '.join(flags)} {verb} no effect on {agent.kind.an_agent}" if flags else None


def cautions(agent: AgentConfig) -> Iterator[str]:
    """Yield warnings of ignored settings, and of what would fail its tasks on this machine."""
    if warning := ignored_settings_warning(agent):
        yield warning
    if agent.repo and (needed := agent.kind.missing_permissions()):
        yield (
            "it may not edit files and cannot ask to, so its tasks will change nothing in the "
            f"repository; add it again with --permissions {needed}"
        )
    if agent.daily_budget and not agent.kind.may_report_cost:
        yield "it never reports a cost, so its daily budget will never stop it"
    if agent.share_progress and (agent.kind.is_person or agent.sealed_only):
        yield "no progress is shared for a person or a sealed task, so it will share none"
    if program := missing_program(agent):
        yield f"{program} is not an executable here, so tasks will fail until it is"
    for line in filter(None, (agent.coding.setup, agent.coding.check, agent.coding.merge_check)):
        # One with a path may be the repository's own, or be made by the set-up.
        if "/" not in (program := shlex.split(line)[0]) and not shutil.which(program):
            yield f"{program} is not on the PATH here, so `{line}` will fail until it is"
    if _skips_pre_commit_hook(agent):
        yield (
            "your pre-commit hook will not judge the edits that it leaves, so put the hook's "
            "tests in its check"
        )
    if agent.key_env and not os.environ.get(agent.key_env, "").strip():
        yield f"{agent.key_env} is not set here; set it where the console or the worker starts"


def _skips_pre_commit_hook(agent: AgentConfig) -> bool:
    if not agent.repo or "pre-commit" in f"{agent.coding.check} {agent.coding.merge_check}":
        return False
    return GitCheckout(Path(agent.repo)).has_hook("pre-commit")


def add_agent(bus: Bus, name: str, agent: AgentConfig) -> bool:
    """Configure an agent and return whether its manifest is published.

    If not, the next sync does it.
    """
    checked_id(name, "agent name")
    agent = complete(name, agent)
    refuse_contradictions(bus, agent)
    with editing_config(bus.clone) as config:
        was_paused = name in config.agents and config.agents[name].paused
        config.agents[name] = agent.model_copy(update={"paused": agent.paused or was_paused})
    bus.rests.wake(name)  # Another key or model may not be at its limit.
    rest_if_spent(bus, name)

    def register(draft: Draft) -> None:
        stage_rest_notice(bus, draft)
        stage_manifest(bus, draft, name, agent)
        draft.commit(f"Register {name}")

    try:
        transact(bus, register)
    except RemoteUnreachable:
        return False
    return True


def remove_agent(bus: Bus, name: str, *, keep_manifest: bool = False) -> None:
    # The configuration goes first, or a running worker would publish the manifest again.
    with editing_config(bus.clone) as config:
        local_agent(config, name)
        del config.agents[name]
    bus.rests.forget(name)

    def withdraw(draft: Draft) -> None:
        stage_rest_notice(bus, draft)
        if draft.blob(draft.layout.manifest(name)) and not other_servers(bus, draft, name):
            draft.put(draft.layout.manifest(name), None)
            draft.commit(f"Withdraw {name}")

    if not keep_manifest:
        transact(bus, withdraw)


def set_paused(bus: Bus, name: str, paused: bool) -> None:
    """Pause or resume an agent. A paused agent finishes what it holds, and claims nothing."""
    with editing_config(bus.clone) as config:
        config.agents[name] = local_agent(config, name).model_copy(update={"paused": paused})


def end_rest(bus: Bus, name: str) -> bool:
    """Let an agent try again now, and return whether it was resting."""
    local_agent(bus.config(), name)
    if not bus.rests.of(name).is_on:
        return False
    bus.rests.wake(name)
    with suppress(RemoteUnreachable):  # Then the worker's next push tells the others.
        transact(bus, partial(stage_rest_notice, bus))
    return True


def set_trust(bus: Bus, name: str, changes: Mapping[str, object]) -> AgentConfig:
    """Change `trust` or `daily_cap`, which the manifest does not show."""
    with editing_config(bus.clone) as config:
        config.agents[name] = local_agent(config, name).model_copy(update=changes)
    return config.agents[name]


def change_jobs(bus: Bus, name: str, by: int) -> None:
    with editing_config(bus.clone) as config:
        agent = local_agent(config, name)
        config.agents[name] = agent.model_copy(update={"jobs": max(1, (agent.jobs or 1) + by)})


def local_agent(config: Config, name: str) -> AgentConfig:
    if name not in config.agents:
        raise InputError(f"no agent named {name} is configured here")
    return config.agents[name]
