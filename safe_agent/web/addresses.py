"""Which addresses may be connected to. Web search and the sandbox's proxy share this policy."""

import asyncio
import re
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from safe_agent.core.errors import UserError

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# Our own table, because what `ipaddress` calls global differs between Python's patch releases.
_NOT_PUBLIC = (
    ("0.0.0.0/8", "an address of this machine"),
    ("10.0.0.0/8", "a private address"),
    ("100.64.0.0/10", "a carrier-grade NAT address"),
    ("127.0.0.0/8", "a loopback address"),
    ("168.63.129.16/32", "a cloud platform's internal service"),
    ("169.254.0.0/16", "a link-local address, where cloud metadata lives"),
    ("172.16.0.0/12", "a private address"),
    ("192.0.0.0/24", "reserved for protocol assignments"),
    ("192.0.2.0/24", "reserved for documentation"),
    ("192.88.99.0/24", "reserved for 6to4 relays"),
    ("192.168.0.0/16", "a private address"),
    ("198.18.0.0/15", "reserved for benchmarks"),
    ("198.51.100.0/24", "reserved for documentation"),
    ("203.0.113.0/24", "reserved for documentation"),
    ("224.0.0.0/4", "a multicast address"),
    ("240.0.0.0/4", "a reserved address"),
    ("::/128", "an address of this machine"),
    ("::1/128", "a loopback address"),
    ("2001::/23", "reserved for protocol assignments, such as Teredo"),
    ("2001:db8::/32", "reserved for documentation"),
    ("3fff::/20", "reserved for documentation"),
    ("fc00::/7", "a private address"),
    ("fe80::/10", "a link-local address"),
    ("ff00::/8", "a multicast address"),
    # Only 2000::/3 is handed out for public use.
    ("::/3", "a reserved address"),
    ("4000::/2", "a reserved address"),
    ("8000::/1", "a reserved address"),
)
_NAT64_PREFIX = 0x0064_FF9B << 64  # 64:ff9b::/96, without its last 32 bits
_LONGEST_NAME = 253


class AddressRefused(UserError):
    """The host is, or resolves to, an address that may not be connected to."""


def canonical_host(host: str) -> str:
    """The one spelling that rules are matched against: a plain address, or a lower-case ASCII name.

    Raises `UserError` for what is neither.
    """
    text = host.removeprefix("[").removesuffix("]")
    if ":" in text:
        with suppress(ValueError):
            return str(IPv6Address(text.partition("%")[0]))
    elif name := _ascii_name(text):
        with suppress(OSError):  # the C library also reads 0x7f.1, 0177.0.0.1 and 2130706433
            return socket.inet_ntoa(socket.inet_aton(name))
        # No top-level domain is a number, and some resolver might still read this as an address.
        if not re.fullmatch(r"\d+|0x[0-9a-f]*", name.rpartition(".")[2]):
            return name
    raise UserError(f"{host[:_LONGEST_NAME]!r} is not a host name or an IP address.")


def parse_literal(host: str) -> Address | None:
    """The address that `host` spells in any way, or None if it does not spell one."""
    try:
        return ip_address(canonical_host(host))
    except (UserError, ValueError):
        return None


def why_private(address: Address, allowed: Sequence[Network] = ()) -> str:
    """What makes the address private or reserved, to follow "it is". Nothing if it is public or allowed."""
    if any(address in network for network in allowed):
        return ""
    if (inner := embedded_ipv4(address)) is not None:
        reason = why_private(inner, allowed)
        return reason and f"{inner} in IPv6 form, {reason}"
    return next((reason for network, reason in _table() if address in network), "")


def embedded_ipv4(address: Address) -> IPv4Address | None:
    """Where a mapped, NAT64 or 6to4 address really leads."""
    if isinstance(address, IPv4Address):
        return None
    if int(address) >> 32 == _NAT64_PREFIX:
        return IPv4Address(int(address) & 0xFFFF_FFFF)
    return address.ipv4_mapped or address.sixtofour


def parse_allowed(entries: Iterable[str]) -> tuple[Network, ...]:
    """The user's list of private addresses ("10.0.0.5") and ranges ("10.1.0.0/16") that may be reached."""
    try:
        return tuple(ip_network(entry.strip(), strict=False) for entry in entries)
    except ValueError as error:
        raise UserError(f"Allowed private addresses: {error}. Write 10.0.0.5 or 10.1.0.0/16.") from error


def require_public(host: str, addresses: Iterable[Address], allowed: Sequence[Network] = ()) -> None:
    """Raises `AddressRefused` if any is private: a name that mixes both kinds is how rebinding looks."""
    for address in addresses:
        if reason := why_private(address, allowed):
            subject = host if host == str(address) else f"{host} leads to {address}, which"
            raise AddressRefused(f"{subject} is {reason}")


async def resolve(host: str, allowed: Sequence[Network] = ()) -> list[Address]:
    """The checked addresses of `host`, from the system's resolver. Connect to these, never to the name.

    Raises `AddressRefused`, or `UserError` if there is no such host.
    """
    host = canonical_host(host)
    if (literal := parse_literal(host)) is not None:
        addresses = [literal]
    else:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except OSError as error:
            raise UserError(f"Cannot resolve {host}: {error.strerror}.") from error
        addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    require_public(host, addresses, allowed)
    return addresses


def _ascii_name(text: str) -> str:
    if len(text) > _LONGEST_NAME + 1:
        return ""
    if not text.isascii():
        import idna

        try:
            text = idna.encode(text, uts46=True).decode()
        except UnicodeError:
            return ""
    name = text.lower().removesuffix(".")
    valid = len(name) <= _LONGEST_NAME and re.fullmatch(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}", name)
    return name if valid else ""


@cache
def _table() -> tuple[tuple[Network, str], ...]:
    return tuple((ip_network(network), reason) for network, reason in _NOT_PUBLIC)
