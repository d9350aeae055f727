"""Push a task's branch, and open its pull request or bring that up to date.

A line of iterations has one pull request, on the branch of its first task. If that was closed or
merged, a new one is opened. When the push remote and the base branch's are two repositories on one
host, the first is taken for a fork of the second.
"""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.committing import push_commit
from a2a_tui.coding.forge import Route, hosted
from a2a_tui.coding.forge_commands import ForgeCommand, ForgeFailed, command_for, command_name
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.open_branches import unmerged_files
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.git.command import NO_PROMPTS, usual_timeout, with_advice, without_credentials
from a2a_tui.text import counted, one_line

_BEGIN, _END = "<!-- a2a-tui: rewritten at each update -->", "<!-- a2a-tui: end -->"
_OUR_PART = re.compile(rf"^{_BEGIN}.*?^{_END}", re.MULTILINE | re.DOTALL)
_FETCH_SECONDS = 300


@dataclass(frozen=True)
class Push:
    """What is to be pushed, and where. Working it out changes nothing on the remote."""

    repository: GitCheckout
    remote: str
    head: str
    source: str
    """The local ref that has the commit."""
    commit: str
    base: str
    route: Route | None
    """None if the remote is on no forge."""
    is_needed: bool
    replaces: str | None
    """Our own earlier commit, if the push is no fast-forward."""
    cautions: Sequence[str]

    @property
    def where(self) -> str:
        """The remote as it may be shown."""
        return self.route.source.page if self.route else _shown(self.remote)


@dataclass(frozen=True)
class Opened:
    words: str
    address: str | None = None
    """Of the pull request, or else of the page on which to open it."""
    has_failed: bool = False


def plan_push(
    repository: GitCheckout, entry: Entry, head: str, remote: str | None, ours: Collection[str]
) -> Push:
    """Work out how `entry` gets onto the remote's branch `head`, or raise if it must not.

    `remote` is the agent's own, if it has one. `ours` are the commits that the push may replace.
    """
    source = entry.branch_ref if repository.commit_of(entry.branch_ref) else entry.keep_ref
    if (tip := repository.commit_of(source)) is None:
        raise StateChanged(f"{entry.branch} has no commit to push")
    upstream, base = _upstream(repository, entry.base_branch, remote)
    remote = remote or upstream
    here, there = hosted(repository, remote), hosted(repository, upstream)
    if not (here and there and here.host == there.host):  # Or else it is a fork.
        upstream, there = remote, here
    base = base or _default_branch(repository, upstream)
    if (trunk := _fetched_tip(repository, upstream, base)) is None:
        raise StateChanged(f"{_shown(upstream)} has no branch {base} to merge into; push it first")
    if not unmerged_files(repository, trunk, tip):
        raise StateChanged(f"{entry.branch} has nothing to add to {base} on {_shown(upstream)}")
    cautions = []
    if more := int(repository.git("rev-list", "--count", f"{trunk}..{entry.first_base}")):
        lacks = f"{base} on {_shown(upstream)} lacks {counted(more, 'commit')}"
        cautions.append(f"{lacks} that this work started from. The pull request has that too.")
    pushed = _fetched_tip(repository, remote, head)
    is_there = bool(pushed and repository.reaches(pushed, tip))
    replaces = pushed if pushed and not (is_there or repository.reaches(tip, pushed)) else None
    if replaces and replaces not in ours:
        raise StateChanged(
            f"{head} on {_shown(remote)} has commits that {entry.branch} lacks, so nothing was "
            f"pushed. Run `git merge {replaces[:12]}` on {entry.branch}, and try again"
        )
    if replaces:
        cautions.append(f"It replaces {replaces[:12]} there, an earlier version of this work.")
    elif is_there and pushed != tip:
        cautions.append(f"{head} on {_shown(remote)} has newer commits, which stay.")
    route = Route(here, head, there, base) if here and there else None
    return Push(
        repository, remote, head, source, tip, base, route, not is_there, replaces, cautions
    )


def push_and_open(push: Push, title: str, body: str) -> Opened:
    """Push, and then open the pull request, update it, or say where to open it."""
    said, ref = "", f"refs/heads/{push.head}"
    if push.is_needed:
        try:
            said = push_commit(
                push.repository, push.remote, push.source, push.commit, ref, push.replaces
            )
        except GitFailed as refusal:
            raise GitFailed(f"{push.head} was not pushed: {with_advice(str(refusal))}") from None
    pushed = f"{push.head} is pushed to {_shown(push.remote)}"
    if (route := push.route) is None:
        return Opened(f"{pushed}. That is not on a forge, so there is no pull request.")
    command = command_for(push.repository.root, route)
    kind = command.kind if command else route.target.kind
    page = route.page_to_open_it(kind) if kind else _link_in(said, route) or route.target.page
    if command is None:
        name = command_name(kind)
        advice = f"With {name} installed and signed in, that is done for you. " if name else ""
        return Opened(f"{pushed}. {advice}Unless it has a pull request, open one here:", page)
    try:
        return _open_or_update(command, title, f"{_BEGIN}\n\n{body}\n\n{_END}")
    except ForgeFailed as failure:
        words = f"{pushed}, but {failure}\nUnless it has a pull request, open one here:"
        return Opened(words, page, has_failed=True)


def _open_or_update(command: ForgeCommand, title: str, part: str) -> Opened:
    """A title, and what people have written around our part of the body, stay as they are."""
    if (pull := command.find()) is None:
        return Opened("The pull request is open:", command.create(title, part))
    old = pull.body.replace("\r\n", "\n")
    body, found = _OUR_PART.subn(lambda _: part, old, count=1)
    try:
        if (body := body if found else f"{old}\n\n{part}".lstrip()) != old:
            command.set_body(pull, body)
    except ForgeFailed as failure:
        words = f"The pull request has the commits, but its description is out of date. {failure}"
        return Opened(words, pull.url, has_failed=True)
    return Opened("The pull request is up to date:", pull.url)


def _upstream(repository: GitCheckout, base: str | None, own: str | None) -> tuple[str, str | None]:
    """Return the base branch's remote, and its name there if it is a branch."""
    remotes = repository.git("remote").split("\n")
    if base and repository.commit_of(f"refs/heads/{base}"):
        remote = repository.ask("config", f"branch.{base}.remote")
        merge = repository.ask("config", f"branch.{base}.merge")
        if remote and merge and remote != ".":
            return remote, merge.removeprefix("refs/heads/")
    elif base and (remote := next((r for r in remotes if base.startswith(f"{r}/")), None)):
        return remote, base.removeprefix(f"{remote}/")
    else:
        base = None
    only = remotes[0] if len(remotes) == 1 else None
    if not (remote := "origin" if "origin" in remotes else own or only):
        raise InputError(
            f"{repository.root} has no remote to push to. Add one with `git remote add origin "
            "URL`, or give the agent --push REMOTE"
        )
    return remote, base


def _default_branch(repository: GitCheckout, remote: str) -> str:
    listed = _ask_remote(repository, remote, "ls-remote", "--symref", "--", remote, "HEAD")
    return found[1] if (found := re.match(r"ref: refs/heads/(\S+)", listed)) else "main"


def _fetched_tip(repository: GitCheckout, remote: str, branch: str) -> str | None:
    """Return the commit of a remote's branch, which is fetched if it is new here."""
    ref = f"refs/heads/{branch}"
    rows = _ask_remote(repository, remote, "ls-remote", "--", remote, ref).split("\n")
    tip = next((row.partition("\t")[0] for row in rows if row.endswith(f"\t{ref}")), None)
    if tip and not repository.commit_of(tip):
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        _ask_remote(repository, remote, "fetch", *options, "--", remote, ref)
    return tip


def _ask_remote(repository: GitCheckout, remote: str, *arguments: str) -> str:
    seconds = _FETCH_SECONDS if arguments[0] == "fetch" else usual_timeout()
    try:
        return os.fsdecode(repository.run(*arguments, env=NO_PROMPTS, timeout=seconds).stdout)
    except GitFailed as error:
        raise GitFailed(f"{_shown(remote)} cannot be read: {with_advice(str(error))}") from None


def _link_in(said: str, route: Route) -> str | None:
    """Return the address that a forge offers as a branch is pushed, if it is the forge's own."""
    pattern = rf"^remote: +(https?://{re.escape(route.source.host)}[:/]\S+)"
    return found[1] if (found := re.search(pattern, said, re.MULTILINE)) else None


def _shown(remote: str) -> str:
    return one_line(without_credentials(remote))
