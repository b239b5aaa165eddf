"""The checks that a host passes before it is connected to, and the record of how each ended."""

import asyncio
from collections.abc import Sequence
from ipaddress import IPv4Address
from typing import Literal, NoReturn

from safe_agent.core.errors import UserError
from safe_agent.core.settings.web import SYSTEM_RESOLVER, WebSettings
from safe_agent.web.addresses import Address, AddressRefused, embedded_ipv4, parse_allowed, require_public
from safe_agent.web.lookups import Answer, Lookups
from safe_agent.web.urls import fixed_address

Check = Literal["address", "dns", "malware", "dnsbl", "tls", "content"]
_CHECKS: tuple[Check, ...] = ("address", "dns", "malware", "dnsbl", "tls", "content")

_DNSBL_TEST_POINT = IPv4Address("127.0.0.2")  # every working zone lists it (RFC 5782)
_DNSBL_CODES = IPv4Address("127.0.0.0")


class Blocked(UserError):
    """A check or a rule refuses the URL."""


class Checks:
    """How each check ended for one result. It is clean only if it was clean on every redirect hop."""

    def __init__(self) -> None:
        self._ends: dict[Check, str] = {}

    def end(self, check: Check, doubt: str = "") -> None:
        """Clean, or unchecked for the given reason."""
        if self._ends.get(check, "clean") == "clean":
            self._ends[check] = f"unchecked ({doubt})" if doubt else "clean"

    def fail(self, check: Check) -> None:
        self._ends[check] = "blocked"

    def block(self, check: Check, reason: str) -> NoReturn:
        self.fail(check)
        raise Blocked(reason)

    def __str__(self) -> str:
        return ", ".join(f"{check} {self._ends.get(check, 'unchecked')}" for check in _CHECKS)


class HostChecker:
    def __init__(self, settings: WebSettings, lookups: Lookups, private_hosts: Sequence[str] = ()) -> None:
        """`private_hosts` may be private in this one call, because the user said so."""
        self._settings, self._lookups, self._private_hosts = settings, lookups, private_hosts
        self._allowed = parse_allowed(settings.allowed_private)

    async def addresses(self, host: str, checks: Checks) -> list[Address]:
        """The addresses that passed, and so the only ones to connect to. Raises `Blocked` or `UserError`."""
        if (fixed := fixed_address(host)) is not None:
            found = [fixed]
            checks.end("dns", "no name to look up")
            checks.end("malware", "no name to look up")
            self._check_public(host, found, checks)
        else:
            found = await self._resolve(host, checks)
        # Each IPv4 address costs a DNSBL query, and free use of a zone is for low volumes.
        chosen = (
            sorted(a for a in found if a.version == 4)[:2] + sorted(a for a in found if a.version == 6)[:1]
        )
        await self._check_zones(chosen, checks)
        return chosen

    async def _resolve(self, host: str, checks: Checks) -> list[Address]:
        resolvers, filters = self._settings.resolvers, self._settings.malware_filters
        ipv4, ipv6, filtered = await asyncio.gather(
            self._ask_each(resolvers, host, "A"),
            self._ask_each(resolvers, host, "AAAA"),
            self._ask_each(filters, host, "A"),
        )
        self._check_filters(host, filtered, checks)
        views = [
            first.addresses + (second.addresses if second else ())
            for first, second in zip(ipv4, ipv6, strict=True)
            if first and not first.failed and (first.addresses or (second and not second.failed))
        ]
        if not any(ipv4):
            raise UserError(self._no_resolver(host))
        found = list({address for view in views for address in view})
        if not found:
            raise UserError(f"{host} has no address in the DNS")
        self._check_public(host, found, checks)
        # A CDN gives each resolver other addresses, so all that they must agree on is that there are some.
        if not all(views):
            checks.block("dns", f"the resolvers disagree about whether {host} exists")
        checks.end("dns", "" if len(views) > 1 else "only one resolver answered")
        return found

    async def _ask_each(self, resolvers: Sequence[str], name: str, kind: str) -> list[Answer | None]:
        return await asyncio.gather(*(self._lookups.ask(resolver, name, kind) for resolver in resolvers))

    def _no_resolver(self, host: str) -> str:
        causes = "; ".join(f"{resolver}: {why}" for resolver, why in self._lookups.unreachable.items())
        return (
            f"no secure resolver answered for {host} ({causes or 'no usable answer in time'}). "
            f'If this network blocks DNS over HTTPS, the user can set resolvers = ["{SYSTEM_RESOLVER}"] '
            "and malware_filters = [] under [web] in config.toml"
        )

    def _check_public(self, host: str, found: Sequence[Address], checks: Checks) -> None:
        if host in self._private_hosts:
            checks.end("address", "the user let it be private")
            return
        try:
            require_public(host, found, self._allowed)
        except AddressRefused as refusal:
            checks.block("address", str(refusal))
        checks.end("address")

    def _check_filters(self, host: str, answers: Sequence[Answer | None], checks: Checks) -> None:
        for resolver, answer in zip(self._settings.malware_filters, answers, strict=True):
            # Quad9 withholds the name, and Cloudflare answers 0.0.0.0.
            if answer and (answer.withheld or any(address.is_unspecified for address in answer.addresses)):
                checks.block("malware", f"the malware filter {resolver} blocks {host}")
        answered = sum(answer is not None and not answer.failed for answer in answers)
        if not answers:
            checks.end("malware", "no filter is set")
        else:
            checks.end(
                "malware", "" if answered == len(answers) else f"{answered} of {len(answers)} answered"
            )

    async def _check_zones(self, chosen: Sequence[Address], checks: Checks) -> None:
        listable = [ipv4 for a in chosen if (ipv4 := a if isinstance(a, IPv4Address) else embedded_ipv4(a))]
        zones = self._settings.dnsbl_zones
        if not (zones and listable):
            checks.end("dnsbl", "IPv6" if zones else "no zone is set")
            return
        pairs = [(zone, address) for zone in zones for address in listable]
        listings, test_points = await asyncio.gather(
            asyncio.gather(*(self._codes(zone, address) for zone, address in pairs)),
            asyncio.gather(*(self._codes(zone, _DNSBL_TEST_POINT) for zone in zones)),
        )
        for (zone, address), codes in zip(pairs, listings, strict=True):
            if codes and codes.intersection(zones[zone]):
                checks.block("dnsbl", f"{address} is on a DNS blocklist for abuse")
        # A zone that will not serve this resolver may call everything clean, its own test point too.
        working = all(test_points) and None not in listings
        checks.end("dnsbl", "" if working else "the zone gave no usable answer")

    async def _codes(self, zone: str, address: IPv4Address) -> set[int] | None:
        """The N of each 127.0.0.N that the zone gives. None for anything else, such as 127.255.255.254."""
        name = f"{address.reverse_pointer.removesuffix('in-addr.arpa')}{zone.strip('.')}"
        answer = await self._lookups.ask(self._settings.dnsbl_resolver, name)
        if answer is None or answer.failed:
            return None
        codes = {int(code) - int(_DNSBL_CODES) for code in answer.addresses}
        return codes if all(0 <= code <= 255 for code in codes) else None
