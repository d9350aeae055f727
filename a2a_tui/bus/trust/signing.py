"""What a commit's signature shows by itself, whoever the key belongs to."""

from a2a_tui.git.repository import Repository, cached_in_repository
from a2a_tui.git.signatures import PublicKey, signature_in
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.commit_trailers import CARRIED, SignedFor


@dataclass(frozen=True)
class Signing:
    committer: str
    key: PublicKey | None = None
    is_broken: bool = False
    vouches: bool = False
    """False for a merge, for work that was only carried, and at the edge of a shallow clone."""
    signed_for: SignedFor | None = None


@cached_in_repository(4096)
def signing_of(repository: Repository, commit_id: str) -> Signing:
    commit, raw = repository.commit(commit_id), repository.read(commit_id)
    signature = signature_in(raw)
    is_valid = signature.is_valid() if signature else None
    if not (signature and is_valid):
        return Signing(commit.committer, is_broken=is_valid is False)
    is_whole = raw.partition(b"\nauthor ")[0].count(b"\nparent ") == len(commit.parents) <= 1
    vouches = is_whole and CARRIED not in commit.message
    signed_for = SignedFor.in_message(commit.message)
    return Signing(commit.committer, signature.key, vouches=vouches, signed_for=signed_for)


@cached_in_repository(32)
def ancestors_of(repository: Repository, commit: str) -> frozenset[str]:
    return frozenset(repository.commits(commit) if repository.has(commit) else ())
