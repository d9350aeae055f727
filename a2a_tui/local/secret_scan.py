"""Find credentials in text, with the regular-expression detectors of detect-secrets.

The library takes 0.2 s to load, so it is asked only about the lines that carry a hint.

Nothing is guessed from entropy or from words such as "password". Of 8,990 files (100 MiB) in the
packages of a development install it flagged one, a sample token, at 30 ms of CPU a MiB. The rules
for placeholders were written with such text in mind, so expect more elsewhere.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module

from a2a_tui.lazy_dataclasses import dataclass

_HINTS = {
    "aws.AWSKeyDetector": ("AKIA", "ASIA", "ccess_key", "CCESS_KEY"),
    "azure_storage_key.AzureStorageKeyDetector": ("AccountKey=",),
    "github_token.GitHubTokenDetector": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
    "gitlab_token.GitLabTokenDetector": ("glpat-", "gldt-", "glrt-", "glptt-", "gloas-"),
    "jwt.JwtTokenDetector": (".eyJ",),
    "npm.NpmDetector": (":_authToken=",),
    "openai.OpenAIDetector": ("T3BlbkFJ",),
    "private_key.PrivateKeyDetector": ("PRIVATE KEY", "PuTTY-User-Key"),
    "pypi_token.PypiTokenDetector": ("pypi-AgE",),
    "sendgrid.SendGridDetector": ("SG.",),
    "slack.SlackDetector": ("xox", "hooks.slack.com"),
    "square_oauth.SquareOAuthDetector": ("sq0csp-",),
    "stripe.StripeDetector": ("k_live_",),
    "telegram_token.TelegramBotTokenDetector": (":AA",),
    "basic_auth.BasicAuthDetector": ("://",),
}
_NEWER = {
    "sk-ant-": ("Anthropic API Key", r"sk-ant-[a-z]+\d\d-[\w-]{80,}"),
    "github_pat_": ("GitHub Token", r"github_pat_\w{70,}"),
    "AIza": ("Google API Key", r"AIza[\w-]{35}(?![\w-])"),
    "AGE-SECRET-KEY-": ("age Secret Key", r"AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58,}"),
    "hf_": ("Hugging Face Token", r"hf_[A-Za-z]{34}\b"),
}
"""Keys that agents often have, and for which the library has no detector."""
_SEARCHES = [(hint, name) for name, hints in _HINTS.items() for hint in hints]
_SEARCHES += zip(_NEWER, _NEWER, strict=True)
_NARROWED = {"://": r"://[^\s/:@]{1,200}:[^\s/@]{8,200}@", "ASIA": r"ASIA\w{16}"}
_ESCAPE = re.compile(r'\\{1,8}(?:u00([0-7][0-9a-fA-F])|([nrt/"]))')
_PLACEHOLDER = r"(?i)example|passw|secret|your|dummy|changeme|[{}<>%]\w+[{}<>]|(.)\1{5}"
_ENDS_IN_A_WORD = r"[^\W_](?<!\dm)(?<!%[0-7][0-9A-F])\Z"
"""Neither a terminal's colour code nor a URL's escape counts."""
_REACH, _REACH_OF_A_JWT = 300, 3000
_EFFORT = 10**9
"""For one hint in one text. Some patterns take the square of a line's length."""


@dataclass(frozen=True)
class Finding:
    kind: str
    place: str
    line: int
    masked: str

    def __str__(self) -> str:
        return f"{self.kind} ({self.masked}) in {self.place}, line {self.line}"


def findings_in(text: str, place: str, known: Mapping[str, str]) -> Iterator[Finding]:
    """Yield the first secret of each kind.

    `known` are secrets to look for literally, by their names.
    """
    plain = _ESCAPE.sub(_unescaped, text) if "\\" in text else text
    for name, value in known.items():
        if where := next((t for t in (text, plain) if value in t), None):
            line = where.count("\n", 0, where.index(value)) + 1
            yield Finding(f"the value of ${name}", place, line, "****")
    for hint, name in _SEARCHES:
        if hint in plain and (found := _first(plain, hint, name)):
            kind, at, masked = found
            yield Finding(kind, place, plain.count("\n", 0, at) + 1, masked)


def _unescaped(escape: re.Match[str]) -> str:
    """Return what an escape stands for.

    An escaped line break becomes a space, so that lines keep their numbers.
    """
    character = chr(int(escape[1], 16)) if escape[1] else escape[2]
    return " " if character in ("\n\r" if escape[1] else "nrt") else character


def _first(text: str, hint: str, name: str) -> tuple[str, int, str] | None:
    effort = 0
    for hinted in re.finditer(_NARROWED.get(hint) or re.escape(hint), text):
        at = hinted.start()
        start = max(0, at - _REACH)
        start = max(start, text.rfind("\n", start, at) + 1)
        line = text[start : at + (_REACH_OF_A_JWT if hint == ".eyJ" else _REACH)].partition("\n")[0]
        if (effort := effort + max(len(line), 100) ** 2) > _EFFORT:
            break
        kind, matches = _detector(name)
        for match in matches(line):
            begin, end = start + match.start(), start + match.end()
            if begin - 60 <= at <= end and _is_plausible(kind, match, text, begin, end):
                # Only the hint is shown, as it is the same in every secret of its kind.
                return kind, begin, f"{hint if match[0].startswith(hint) else ''}****"
    return None


def _is_plausible(kind: str, match: re.Match[str], text: str, begin: int, end: int) -> bool:
    """Return whether a match is likely a real secret.

    Documentation and code often show the shape of a credential, with none in it.
    """
    if kind == "Private Key":
        return re.search(r"[A-Za-z0-9+/]{60}", text[end : end + 300]) is not None
    if kind == "Basic Auth Credentials":
        has_variety = not (match[1].isalpha() and match[1].islower())
        return len(match[1]) >= 8 and has_variety and not re.search(_PLACEHOLDER, match[1])
    if kind == "NPM tokens":
        return re.match(r"[\w-]{36}", match[1]) is not None
    if kind == "AWS Access Key" and match.lastindex:
        return not re.search(_PLACEHOLDER, match[1])
    is_inside_a_word = match[0][0].isalpha() and re.search(
        _ENDS_IN_A_WORD, text[max(0, begin - 3) : begin]
    )
    if is_inside_a_word or (kind == "AWS Access Key" and text[end : end + 1].isalnum()):
        return False
    is_long = len(match[0]) >= 20
    return is_long and (kind == "JSON Web Token" or not re.search(_PLACEHOLDER, match[0][-24:]))


@cache
def _detector(name: str) -> tuple[str, Callable[[str], Iterable[re.Match[str]]]]:
    """Return a detector's name and its search function.

    No detector's `verify` is ever called, for it would send the secret to its issuer.
    """
    if name in _NEWER:
        return _NEWER[name][0], re.compile(_NEWER[name][1]).finditer
    module, _, attribute = name.partition(".")
    detector = getattr(import_module(f"detect_secrets.plugins.{module}"), attribute)()

    def matches(line: str) -> Iterator[re.Match[str]]:
        found = (match for pattern in detector.denylist for match in pattern.finditer(line))
        return (match for match in found if any(detector.analyze_string(match[0])))

    return detector.secret_type, matches
