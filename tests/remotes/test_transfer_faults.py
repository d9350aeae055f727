"""What git, ssh and the forges say when a transfer fails, and what each saying means."""

import pytest

from a2a_tui.git.command import Finished
from a2a_tui.git.transfer_faults import Cause, fault_of, without_trace
from a2a_tui.git.transport import host_of

NO_ACCESS = "fatal: unable to access 'https://host/429/bus.git/': "
NO_READ = "\nfatal: Could not read from remote repository."
HUNG_UP = "\nfatal: the remote end hung up unexpectedly"
DECLINED = "!\tabc:refs/heads/main\t[remote rejected] (pre-receive hook declined)"
SAYINGS = {
    Cause.RATE_LIMIT: [
        "remote: This request was rate-limited due to too many requests.",
        "remote: This endpoint has been requested too many times. Try again later." + NO_READ,
        "fatal: rate limited by 'https://host/bus.git/', please try again later",
    ],
    Cause.SERVER_ERROR: [
        "remote: Internal Server Error",
        "remote: fatal error in commit_refs",
        "remote: GitLab: Internal API unreachable",
        "GitLab: API is not accessible" + NO_READ,
        "remote: Gitea: Internal Server Error",
    ],
    Cause.DROPPED: [
        "kex_exchange_identification: read: Connection reset by peer" + NO_READ,
        "Connection closed by 192.0.2.1 port 22" + NO_READ,
        "client_loop: send disconnect: Broken pipe" + HUNG_UP,
        "error: RPC failed; curl 92 HTTP/2 stream 0 was not closed cleanly: CANCEL (err 8)",
        NO_ACCESS + "gnutls_handshake() failed: The TLS connection was non-properly terminated.",
    ],
    Cause.UNREACHABLE: [
        "ssh: connect to host host port 22: Connection refused" + NO_READ,
        "ssh: Could not resolve hostname host: Temporary failure in name resolution" + NO_READ,
        NO_ACCESS + "Could not resolve host: host",
        NO_ACCESS + "Failed to connect to host port 443 after 3 ms: Couldn't connect to server",
    ],
    Cause.SIGN_IN: [
        "git@host: Permission denied (publickey)." + NO_READ,
        "Received disconnect from 192.0.2.1 port 22:2: Too many authentication failures" + NO_READ,
        "remote: HTTP Basic: Access denied.\nfatal: Authentication failed for 'https://host/'",
        "fatal: could not read Username for 'https://host': terminal prompts disabled",
    ],
}


def fault(err, out="", *, is_push):
    found = fault_of(without_trace(Finished(False, out, err)), is_push=is_push)
    return found and found.cause


@pytest.mark.parametrize("cause", SAYINGS)
def test_a_failure_on_the_way(cause):
    for said in SAYINGS[cause]:
        assert fault(said, is_push=False) is fault(said, is_push=True) is cause, said


def test_a_refusal_is_the_remotes_verdict_unless_it_owns_up():
    for err, out in (
        ("remote: error: GH006: Protected branch update failed for refs/heads/main.", DECLINED),
        ("remote: Connection reset is not an allowed subject", DECLINED),
        ("remote: fatal: pack exceeds maximum allowed size" + HUNG_UP, ""),
        ("ERROR: Permission to ann/bus.git denied to bob." + NO_READ, ""),
        ("fatal: loose object 1234 (stored in objects/12/34) is corrupt" + HUNG_UP, ""),
    ):
        assert fault(err, out, is_push=True) is None, err
    said = "remote: Gitea: Internal Server Error"
    assert fault(said, DECLINED, is_push=True) is Cause.SERVER_ERROR
    assert fault("ERROR: Repository not found." + NO_READ, is_push=False) is Cause.UNUSABLE


def test_the_trace_is_read_in_http_2_and_in_the_middle_of_a_line():
    line = "10:00:00.000001 http.c:725              "
    traced = without_trace(
        Finished(
            False,
            "",
            f"remote: slow{line}== Info: Issue another request to 'https://ann:secret@host/'\n"
            f" down\n{line}<= Recv header: HTTP/2 429\n{line}<= Recv header: retry-after: 12\n",
        )
    )
    assert (traced.err, traced.status, traced.retry_after) == ("remote: slow down\n", 429, 12)


def test_a_url_names_its_host_and_a_path_none():
    for url in ("https://ann:p@ss@Host/a@b", "ssh://git@host/bus", "git@host:bus", "host:bus"):
        assert host_of(url) == "host", url
    for url in ("/srv/a:b", "../bus.git", "file:///srv/bus", "ext::ssh host"):
        assert host_of(url) is None, url
