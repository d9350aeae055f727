"""Find, open and edit a pull request with the forge's own command: gh, glab or tea.

A value is always joined to its flag, so that none can be taken for an option. The commands have
no terminal, and so cannot wait for an answer.
"""

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from a2a_tui.coding.forge import Kind, Route
from a2a_tui.coding.git_checkout import words_of
from a2a_tui.errors import BusError
from a2a_tui.git.command import git_environment, without_credentials
from a2a_tui.system.processes import run_apart
from a2a_tui.text import one_line

_SECONDS = 60
_MOST_PAGES = 100
_QUIET = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_FORCE_TTY": "",
    "GLAB_CHECK_UPDATE": "false",
    "GLAB_NO_PROMPT": "true",
    "CLICOLOR_FORCE": "",
    "NO_COLOR": "1",
}


class ForgeFailed(BusError):
    """The message holds the command's words."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    body: str


@dataclass
class ForgeCommand(ABC):
    program: str
    directory: Path
    route: Route
    kind: ClassVar[Kind]

    @abstractmethod
    def is_signed_in(self) -> bool: ...

    def find(self) -> PullRequest | None:
        """Return the open pull request from this branch. A fork's of the same name is not it."""
        try:
            for number, url, body in self._matching():
                return PullRequest(int(number), _shown(url), body or "")
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ForgeFailed(f"{self.program} gave a list that cannot be read") from None
        return None

    def create(self, title: str, body: str) -> str:
        """Open the pull request, and return its address."""
        said = self._create(title, body)
        # Some repeat the body, which may have such an address too.
        pattern = r"https?://[^\s\x1b\a]+/(?:pulls?|merge_requests)/\d+"
        if addresses := [url for url in re.findall(pattern, said) if url not in title + body]:
            return _shown(addresses[-1])
        if made := self.find():
            return made.url
        raise ForgeFailed(f"{self.program} reported no pull request")

    @abstractmethod
    def set_body(self, pull: PullRequest, body: str) -> None: ...

    @abstractmethod
    def _matching(self) -> Iterator[tuple[Any, Any, Any]]:
        """Yield the number, the address and the body of each."""

    @abstractmethod
    def _create(self, title: str, body: str) -> str:
        """Return what the command printed."""

    def _run(self, *arguments: str, stdin: str = "") -> str:
        command, environment = [self.program, *arguments], git_environment() | _QUIET
        try:
            done = run_apart(command, self.directory, environment, stdin.encode(), _SECONDS)
        except OSError as error:
            raise ForgeFailed(f"{self.program}: {error}") from None
        if done.returncode:
            raise ForgeFailed(f"{self.program} said: {one_line(words_of(done), 600)}")
        return done.stdout.decode(errors="replace")

    def _json(self, *arguments: str) -> Any:
        return json.loads(self._run(*arguments).strip() or "[]")

    def _succeeds(self, *arguments: str) -> bool:
        with suppress(ForgeFailed):
            self._run(*arguments)
            return True
        return False


class Gh(ForgeCommand):
    kind = "github"

    def is_signed_in(self) -> bool:
        status = ("auth", "status", f"--hostname={self.route.target.site}")
        # Any expired account fails the plain form, and gh before 2.57 lacks the other.
        return self._succeeds(*status) or self._succeeds(*status, "--active")

    def set_body(self, pull: PullRequest, body: str) -> None:
        self._run("pr", "edit", str(pull.number), self._repo, "--body-file=-", stdin=body)

    def _matching(self) -> Iterator[tuple[Any, Any, Any]]:
        fields = "--json=number,url,body,headRepositoryOwner"
        for pull in self._json("pr", "list", self._repo, f"--head={self.route.head}", fields):
            owner = (pull["headRepositoryOwner"] or {}).get("login", "")
            if owner.lower() == self.route.source.owner.lower():
                yield pull["number"], pull["url"], pull["body"]

    def _create(self, title: str, body: str) -> str:
        ends = f"--head={self.route.qualified_head}", f"--base={self.route.base}"
        words = f"--title={title}", "--body-file=-"
        return self._run("pr", "create", self._repo, *ends, *words, stdin=body)

    @property
    def _repo(self) -> str:
        return f"--repo={self.route.target.site}/{self.route.target.slug}"


class Glab(ForgeCommand):
    kind = "gitlab"

    def is_signed_in(self) -> bool:
        return self._succeeds("auth", "status", f"--hostname={self.route.target.site}")

    def set_body(self, pull: PullRequest, body: str) -> None:
        self._run("mr", "update", str(pull.number), self._repo, f"--description={body}", "--yes")

    def _matching(self) -> Iterator[tuple[Any, Any, Any]]:
        route, branch = self.route, f"--source-branch={self.route.head}"
        for pull in self._json("mr", "list", self._repo, branch, "--output=json"):
            ours = self._id_of_fork() if route.is_from_fork else pull["target_project_id"]
            if pull["source_project_id"] == ours:
                yield pull["iid"], pull["web_url"], pull["description"]

    def _id_of_fork(self) -> Any:
        return self._json("repo", "view", self.route.source.page, "--output=json")["id"]

    def _create(self, title: str, body: str) -> str:
        route = self.route
        ends = f"--source-branch={route.head}", f"--target-branch={route.base}"
        words = f"--title={title}", f"--description={body}", "--no-editor", "--yes"
        return self._run("mr", "create", self._repo, f"--head={route.source.page}", *ends, *words)

    @property
    def _repo(self) -> str:
        return f"--repo={self.route.target.page}"


class Tea(ForgeCommand):
    kind = "gitea"
    _login = ""

    def is_signed_in(self) -> bool:
        target, logins = self.route.target, []
        with suppress(ForgeFailed, LookupError, TypeError, ValueError):
            for login in self._json("logins", "list", "--output=json"):
                url = urlsplit(login["url"])
                is_here = url.hostname == target.host and target.port in (None, url.port)
                if is_here or login["ssh_host"].partition(":")[0] == target.site:
                    logins.append((login["default"] != "true", login["name"]))
        self._login = min(logins)[1] if logins else ""
        return bool(logins)

    def set_body(self, pull: PullRequest, body: str) -> None:
        self._run("issues", "edit", *self._repo, f"--description={body}", str(pull.number))

    def _matching(self) -> Iterator[tuple[Any, Any, Any]]:
        listing = ("pulls", "list", *self._repo, "--fields=index,url,head,body", "--output=json")
        before = None
        for page in range(1, _MOST_PAGES + 1):
            pulls = self._json(*listing, f"--page={page}", "--limit=50")
            if not pulls or pulls == before:
                return
            for pull in (before := pulls):
                if pull["head"].lower() == self.route.qualified_head.lower():
                    yield pull["index"], pull["url"], pull["body"]

    def _create(self, title: str, body: str) -> str:
        ends = f"--head={self.route.qualified_head}", f"--base={self.route.base}"
        words = f"--title={title}", f"--description={body}"
        return self._run("pulls", "create", *self._repo, *ends, *words)

    @property
    def _repo(self) -> tuple[str, str]:
        return f"--login={self._login}", f"--repo={self.route.target.slug}"


_COMMANDS: dict[type[Gh | Glab | Tea], tuple[str, ...]] = {
    Gh: ("gh",),
    Glab: ("glab",),
    Tea: ("tea-cli", "tea"),  # In Debian, `tea` is a text editor.
}


def command_for(directory: Path, route: Route) -> ForgeCommand | None:
    """Return the command that is installed, and is signed in at the route's host."""
    for command, names in _COMMANDS.items():
        program = next(filter(shutil.which, names), None)
        if not program or route.target.kind not in (None, command.kind):
            continue
        if (found := command(program, directory, route)).is_signed_in():
            return found
    return None


def command_name(kind: Kind | None) -> str | None:
    return next((names[-1] for each, names in _COMMANDS.items() if each.kind == kind), None)


def _shown(url: str) -> str:
    return one_line(without_credentials(url), 1000)
