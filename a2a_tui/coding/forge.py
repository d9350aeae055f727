"""Where a remote is hosted, and the page on which a pull request is opened there."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote, urlencode, urlsplit

from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.git.command import user_environment
from a2a_tui.system.processes import run_apart

Kind = Literal["github", "gitlab", "gitea", "bitbucket"]
_KIND_BY_WORD: dict[str, Kind] = {
    "github": "github",
    "ghe": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "codeberg": "gitea",
}
_SSH_ON_PORT_443 = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_SCP_STYLE = re.compile(r"(?:[^/]*@)?(\[[^/]+\]|[^/:@]{2,}):(?!//|:)(.+)")
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f:]+")


@dataclass(frozen=True)
class Hosted:
    """A repository on a forge. It keeps no user name or password."""

    host: str
    path: str
    """Such as owner/name."""
    port: int | None = None
    """Of its web pages. An SSH port says nothing about that."""
    scheme: str = "https"

    @property
    def site(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def page(self) -> str:
        return f"{self.scheme}://{self.site}/{quote(self.path)}"

    @property
    def slug(self) -> str:
        """Its owner and name, without the folder under which a forge may be served."""
        return "/".join(self.path.split("/")[-2:])

    @property
    def owner(self) -> str:
        return self.slug.partition("/")[0]

    @property
    def kind(self) -> Kind | None:
        """The forge's software, if the host's name tells."""
        if self.host == "bitbucket.org":
            return "bitbucket"
        return next(filter(None, map(_KIND_BY_WORD.get, re.split(r"[.-]", self.host))), None)


@dataclass(frozen=True)
class Route:
    """The branch of a pull request, and the branch that it is to go into."""

    source: Hosted
    head: str
    target: Hosted
    base: str

    @property
    def is_from_fork(self) -> bool:
        return self.source.path.lower() != self.target.path.lower()

    @property
    def qualified_head(self) -> str:
        return f"{self.source.owner}:{self.head}" if self.is_from_fork else self.head

    def page_to_open_it(self, kind: Kind) -> str:
        if kind == "gitlab":
            ends = {"source_branch": self.head, "target_branch": self.base}
            query = urlencode({f"merge_request[{name}]": value for name, value in ends.items()})
            return f"{self.source.page}/-/merge_requests/new?{query}"
        if kind == "bitbucket":
            dest = f"{self.target.slug}::{self.base}" if self.is_from_fork else self.base
            query = urlencode({"source": self.head, "dest": dest})
            return f"{self.source.page}/pull-requests/new?{query}"
        compared = quote(f"{self.base}...{self.qualified_head}", safe="/:")
        return f"{self.target.page}/compare/{compared}{'?expand=1' if kind == 'github' else ''}"


def parse_remote(url: str) -> Hosted | None:
    """Read an http, https, ssh, git or scp-style address. None for a folder, or anything else."""
    if scp := _SCP_STYLE.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    path = unquote(parts.path).strip("/").removesuffix(".git")
    # An @ in the path is the end of a password that has a slash in it.
    if not (_HOST.fullmatch(host) and "/" in path) or "@" in path:
        return None
    if parts.scheme in ("http", "https"):
        is_usual = port == (80 if parts.scheme == "http" else 443)
        return Hosted(host, path, None if is_usual else port, parts.scheme)
    is_known = parts.scheme in ("ssh", "git+ssh", "ssh+git", "git")
    return Hosted(_SSH_ON_PORT_443.get(host, host), path) if is_known else None


def hosted(repository: GitCheckout, remote: str) -> Hosted | None:
    """Return where a remote, given by its name or its address, is hosted."""
    rewritten = repository.ask("remote", "get-url", "--push", "--", remote)
    as_written = repository.ask("config", "--get", f"remote.{remote}.url")
    for url in filter(None, (rewritten, as_written, remote)):
        if found := parse_remote(url):
            return found if url.startswith("http") else _behind_alias(repository, found)
    return None


def _behind_alias(repository: GitCheckout, found: Hosted) -> Hosted:
    """Look up a name such as `github-work`, which only ~/.ssh/config knows."""
    with suppress(OSError):
        said = run_apart(["ssh", "-G", found.host], repository.root, user_environment(), b"", 10)
        named = re.search(r"^hostname (\S+)", said.stdout.decode(errors="replace"), re.MULTILINE)
        real = parse_remote(f"ssh://{named[1]}/{quote(found.path)}") if named else None
        if real and (real.kind or "." not in found.host):
            return real
    return found
