"""What `--allow-host HOST[:PORT]` means: which names it admits, and where they may lead."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.text import one_line

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
WEB_PORTS = {"http": 80, "https": 443}
"""The ports that a host without one stands for."""

_NAME = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.){0,40}[a-z][a-z0-9_-]{0,62}")
_WITH_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(?::([0-9]{1,5}))?")
_LOCAL_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class Host:
    """A name, `*.name` or address in its one spelling, and perhaps a port."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Read HOST[:PORT], or a URL with no path. Raise ValueError for anything else."""
        given = text.strip()
        scheme, has_scheme, rest = given.lower().partition("://")
        if has_scheme and scheme in WEB_PORTS:
            given = rest.removesuffix("/")
        parts = _WITH_PORT.fullmatch(given)
        name, port = parts.groups() if parts else (given, None)
        name = _spelled(name)
        if name is None or (port and not 0 < int(port) < 65536):
            raise ValueError(
                "takes HOST or HOST:PORT, such as pypi.org, '*.example.com' or localhost:11434, "
                f"and not '{one_line(text, 80)}'"
            )
        return cls(name, int(port) if port else WEB_PORTS.get(scheme) if has_scheme else None)

    @classmethod
    def of_url(cls, url: str) -> "Host | None":
        """Return the host and port that a URL leads to, or None if it is no web address."""
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            if parts.scheme in WEB_PORTS and "*" not in parts.netloc:
                return cls.parse(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
        return None

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    @property
    def address(self) -> Address | None:
        with suppress(ValueError):
            return ipaddress.ip_address(self.name)
        return None

    @property
    def is_loopback(self) -> bool:
        address = self.address
        return address.is_loopback if address else self.name == "localhost"

    def covers(self, asked: "Host") -> bool:
        if asked.port not in ([self.port] if self.port else WEB_PORTS.values()):
            return False
        if self.name.startswith("*."):
            return asked.name.endswith(self.name[1:])
        return self.name == asked.name


def is_host(text: str) -> bool:
    with suppress(ValueError):
        return bool(Host.parse(text))
    return False


def hosts_of_urls(urls: Iterable[str]) -> tuple[str, ...]:
    """Return HOST:PORT for each of these that is a web address."""
    return tuple(str(host) for url in urls if (host := Host.of_url(url)))


def may_lead_to(allowed: Iterable[Host], asked: Host, found: str) -> bool:
    """Return whether an allowed host may be followed to the address that it resolves to.

    Whoever answers for a name can point it into the user's own network. So it is followed there
    only if it was given with its port or is a local name, and never to a link-local address,
    where clouds keep their credentials. An address that is itself allowed is always followed.
    """
    address = _unwrapped(ipaddress.ip_address(found.partition("%")[0]))
    if address.is_global and not address.is_multicast:
        return True
    covering = [host for host in allowed if host.covers(asked)]
    if asked.address or any(host.covers(Host(str(address), asked.port)) for host in allowed):
        return True
    if address.is_link_local:
        return False
    is_local = "." not in asked.name or asked.name.endswith(_LOCAL_ENDINGS)
    return is_local or asked in covering


def _spelled(name: str) -> str | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(name[1:-1] if name.startswith("[") else name)
        return None if "%" in name else str(getattr(address, "ipv4_mapped", None) or address)
    with suppress(UnicodeError):
        name = name.encode("idna").decode().lower().removesuffix(".")
        return name if _NAME.fullmatch(name) else None
    return None


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, ipaddress.IPv4Address):
        return address
    if address in _NAT64:
        return ipaddress.IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
