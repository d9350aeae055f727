"""Nothing ever prompts; the message says what to do instead."""

import pytest

from a2a_tui.errors import BusError
from a2a_tui.tasks.submit import send
from tests.remotes.https import PASSWORD, USER
from tests.remotes.scenes import configure, found, join, store_password
from tests.support.sshd import make_key
from tests.support.world import PROGRAM


@pytest.fixture(autouse=True)
def desktop_dialog(world, monkeypatch):
    dialog = world.root / "askpass"
    dialog.write_text(f"#!/bin/sh\ntouch {world.root}/asked\necho no\n")
    dialog.chmod(0o755)
    monkeypatch.setenv("DISPLAY", ":nowhere")
    monkeypatch.setenv("SSH_ASKPASS", str(dialog))
    monkeypatch.setenv("GIT_ASKPASS", str(dialog))
    yield
    assert not (world.root / "asked").exists()


def complaint(world, url):
    with pytest.raises(BusError) as raised:
        join(world, url, "bob")
    assert not (world.root / "bob").exists()
    return str(raised.value)


def test_an_unknown_host_key_is_not_asked_about_even_on_a_terminal(world, ssh):
    unknown = f"ssh -F {ssh.client_config} -o UserKnownHostsFile=/dev/null"
    env = {"GIT_SSH_COMMAND": unknown, "A2A_TUI_HOME": world.root / "home"}
    ssh.require_pty()
    done = ssh.run(*PROGRAM, "join", ssh.url(world.remote), world.root / "bob", pty=True, env=env)
    assert done.returncode == 1
    assert "confirm the host's key" in done.stdout
    assert "yes/no" not in done.stdout


def test_a_changed_host_key_is_not_waved_through(world, ssh):
    ssh.known_hosts.write_text(f"{ssh.HOST} {make_key(world.root / 'other')}")
    assert "Ask its owner" in complaint(world, ssh.url(world.remote))


def test_a_key_with_a_passphrase_needs_an_agent(world, ssh):
    ssh.key.unlink()
    ssh.authorized_keys.write_text(make_key(ssh.key, "a passphrase"))
    assert "ssh-add" in complaint(world, ssh.url(world.remote))


def test_an_untrusted_certificate(world, https):
    configure(world, "--unset", "http.sslCAInfo")
    assert "http.sslCAInfo" in complaint(world, https.url(world.remote))


def test_a_token_in_the_url_is_never_shown(world, https):
    said = complaint(world, https.url(world.remote).replace("//", "//secret-token@"))
    assert "credential helper" in said
    assert "secret-token" not in said
    empty = complaint(world, https.url(world.remote).replace("//", f"//{USER}:{PASSWORD}@"))
    assert "is empty" in empty
    assert PASSWORD not in empty


def test_a_send_waits_for_an_expired_password_to_be_renewed(world, https):
    ann = found(world, https.url(world.remote))
    store_password(world, f"https://{USER}:expired@127.0.0.1:{https.port}")
    sent = send(ann.bus, "hello", task_id="t")
    assert not sent.delivered
    assert "credential helper" in sent.notice
    store_password(world, f"https://{USER}:{PASSWORD}@127.0.0.1:{https.port}")
    ann.sync()
    assert "inbox/t.json" in world.paths()
