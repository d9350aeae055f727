"""One file that gives a machine with no state of its own keys, agents, pins and a checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local import age_keys
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.keys import new_pair, write_key
from a2a_tui.local.pins import Pins
from a2a_tui.local.tomlfile import explain
from a2a_tui.protocol import age
from a2a_tui.system.files import replacing
from a2a_tui.system.locks import locked
from a2a_tui.trust.checkpoints import CheckpointFailed, make_checkpoint, verify_checkpoint
from a2a_tui.trust.key_rotation import link_key


class _Runner(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    name: str
    public_key: str
    private_key: str
    agents: dict[str, AgentConfig]
    pins: Pins
    checkpoint: str
    age_keys: list[str] = Field(default_factory=list, repr=False)
    """The secret keys that open sealed tasks: its own, and then those for the past."""


def export_runner(bus: Bus, path: Path, names: Sequence[str] = ()) -> PublicKey:
    """Write a runner's file and return its key.

    The key is new and linked to ours, so that it can be revoked by itself.
    """
    runnable = {
        name: agent for name, agent in bus.config().agents.items() if not agent.kind.is_person
    }
    if unknown := set(names) - runnable.keys():
        raise InputError(f"no agent named {min(unknown)} is configured here, or it is a person")
    if not runnable:
        raise InputError("no agent is configured here; see `a2a-tui agent add`")
    if path.resolve().is_relative_to(bus.root):
        raise InputError(f"{path} is inside the bus, where it could be pushed; write it elsewhere")
    if path.exists():
        raise InputError(f"{path} exists; if it is an older export, revoke its key and delete it")
    public, private = new_pair()
    with replacing(path, durable=True, private=True) as file:
        secrets = _link(bus, public)
        runner = _Runner(
            format=1,
            name=bus.me,
            public_key=str(public),
            private_key=private.decode(),
            # A pause here is how the owner leaves an agent's tasks to the runner.
            agents={n: runnable[n].model_copy(update={"paused": False}) for n in names or runnable},
            pins=_frozen(bus),
            checkpoint=make_checkpoint(bus),
            age_keys=secrets,
        )
        file.write(f"{runner.model_dump_json(exclude_defaults=True)}\n".encode())
    return public


def become_runner(bus: Bus, exported: bytes) -> Bus:
    """Set this clone up from a runner's file.

    Raise, with no agent enabled and nothing pushed, unless the bus is the one exported.
    """
    try:
        runner = _Runner.model_validate_json(exported.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        raise InputError(f"that is no file from `a2a-tui key export`: {explain(error)}") from None
    if (public := PublicKey.parse(runner.public_key)) is None:
        raise InputError("that is no file from `a2a-tui key export`: its key is damaged")
    if bus.config().key and not bus.clone.pins.read().frozen:
        raise InputError(f"{bus.root} has a key of its own; give a runner a fresh clone")
    with locked(bus.clone.private / "pins.lock", 60):  # The old pins may be gone with their home.
        bus.clone.pins.write(runner.pins)
    key = write_key(bus.clone.state / f"runner-{public.id}", public, runner.private_key.encode())
    for place, secret in enumerate(runner.age_keys):
        if (recipient := age.recipient_of(secret)) is None:
            raise InputError("that is no file from `a2a-tui key export`: a key in it is damaged")
        own = age_keys.age_key_path(runner.name, public.id)
        path = age_keys.old_age_key_path(runner.name, recipient) if place else own
        age_keys.store_age_key(path, secret)
    with editing_config(bus.clone) as config:
        config.name, config.key, config.agents = runner.name, str(key.path), {}
    bus = with_whole_history(bus)
    bus.branch.catch_up(patience=60)
    try:
        verify_checkpoint(bus, runner.checkpoint)
    except CheckpointFailed as failure:
        advice = "Nothing was written. Once a person has looked into it, export anew."
        raise CheckpointFailed(f"{failure} {advice}") from None
    if bus.trust()[0].pins.keys[public.fingerprint].ended_in:
        raise BusError("this runner's key was revoked; make another with `a2a-tui key export`")
    with editing_config(bus.clone) as config:
        config.agents = runner.agents
    return bus


def _link(bus: Bus, public: PublicKey) -> list[str]:
    """Link a runner's key, and return the secret keys with which it opens sealed tasks.

    What is queued, and what later tasks follow from, is sealed to our keys. So it gets those,
    and this machine moves on to a new one, which a revoked runner then lacks.
    """
    try:
        secret, recipient = age.new_identity()
    except BusError:  # Without pyrage nothing is sealed to us.
        link_key(bus, public)
        return []
    bus.sealing.own_keys.check()
    own, keys = bus.key().public, bus.sealing.reader_keys()
    ours = {
        each.recipient
        for each in keys.announced.get(bus.me, ())
        if each.holder == own.fingerprint or keys.keyring.pins.keys[each.holder].ended_in
    }
    past = {k.recipient: k for k in age_keys.age_keys_named(bus.me) if k.recipient in ours}
    if (path := age_keys.age_key_path(bus.me, own.id)).exists():
        path.rename(age_keys.old_age_key_path(bus.me, age_keys.read_age_key(path).recipient))
    link_key(bus, public, "", recipient, [old for old in keys.of(bus.me) if old in past])
    return [secret, *(key.secret for key in past.values())]


def _frozen(bus: Bus) -> Pins:
    pins = bus.trust()[0].pins.model_copy(deep=True, update={"frozen": True, "unseen": []})
    for pin in pins.keys.values():
        if pin.how == "own":
            pin.how, pin.code = "by hand", None
    return pins
