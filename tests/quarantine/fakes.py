"""Credentials of the right shape, made at run time so that none stands in the repository."""

import base64
import random
import string

from tests.support.world import git

_random = random.Random(8)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def _part(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


TOKEN = "ghp_" + noise(36)
_HEADER, _CLAIMS = _part('{"alg":"HS256"}'), _part('{"sub":"1234"}')
SAMPLES = [
    ("GitHub Token", TOKEN),
    ("GitHub Token", "github_pat_" + noise(82)),
    ("AWS Access Key", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("AWS Access Key", f'aws_secret_access_key = "{noise(40)}"'),
    ("Azure Storage Account access key", f"AccountKey={noise(86)}=="),
    ("GitLab Token", "glpat-" + noise(20)),
    ("JSON Web Token", f"{_HEADER}.{_CLAIMS}.{noise(43)}"),
    ("NPM tokens", f"//registry.invalid/:_authToken=npm_{noise(36)}"),
    ("OpenAI Token", f"sk-proj-{noise(74)}T3BlbkFJ{noise(74)}"),
    ("Private Key", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{noise(70)}"),
    ("PyPI Token", "pypi-AgEIcHlwaS5vcmc" + noise(150)),
    ("SendGrid API Key", f"SG.{noise(22)}.{noise(43)}"),
    ("Slack Token", f"xoxb-{noise(12, string.digits)}-{noise(12, string.digits)}-{noise(24)}"),
    ("Square OAuth Secret", "sq0csp-" + noise(43)),
    ("Stripe Access Key", "sk_live_" + noise(24)),
    ("Telegram Bot Token", f"{noise(10, string.digits)}:AA{noise(33)}"),
    ("Basic Auth Credentials", f"postgres://app:{noise(16)}@db.invalid/shop"),
    ("Anthropic API Key", "sk-ant-api03-" + noise(95)),
    ("Google API Key", "AIza" + noise(35)),
    ("Hugging Face Token", "hf_" + noise(34, string.ascii_letters)),
    ("age Secret Key", "AGE-SECRET-KEY-1" + noise(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L")),
]


def is_in_git(directory, text):
    """Whether any object there has it, reachable or not."""
    objects = git(directory, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    ids = [line.split()[0] for line in objects if line.split()[1] != "tree"]
    return text in git(directory, "show", *ids)
