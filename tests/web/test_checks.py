"""Hosts are judged against the loopback resolvers. Nothing connects to the addresses that they give."""

import asyncio
from contextlib import aclosing

import pytest

from safe_agent.core.errors import UserError
from safe_agent.web.checks import Checks, HostChecker
from safe_agent.web.lookups import AnswerCache, Lookups
from safe_agent.web.transport import tls_context
from tests.loopback_web import GARBAGE, MISSING, SERVFAIL, SILENT, WITHHELD, ZONE

HOST, PUBLIC, LISTING = "a.example.test", "93.184.216.34", f"34.216.184.93.{ZONE}"


@pytest.fixture
def judge(web):
    """Gives the passed addresses or the refusal, and the line of checks, for each host."""
    web.names[HOST] = [PUBLIC]
    cache = AnswerCache()

    async def one(checker, host):
        checks = Checks()
        try:
            return f"{' '.join(map(str, await checker.addresses(host, checks)))} | {checks}"
        except UserError as error:
            return f"{error} | {checks}"

    async def judge(*hosts, **changes):
        settings = web.settings(allowed_private=[], **changes)
        async with aclosing(Lookups(tls_context(settings.ca_file), cache, settings.dns_timeout)) as lookups:
            checker = HostChecker(settings, lookups)
            return "\n".join(await asyncio.gather(*(one(checker, host) for host in hosts or [HOST])))

    return judge


async def test_a_good_host_is_clean(judge):
    assert (await judge()).startswith(f"{PUBLIC} | address clean, dns clean, malware clean, dnsbl clean")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({("second", HOST): ["93.184.216.35"]}, "dns clean"),
        ({("second", HOST): MISSING}, "dns blocked"),
        ({("second", HOST): SERVFAIL}, "dns unchecked (only one resolver answered)"),
        ({("first", HOST): GARBAGE}, "dns unchecked (only one resolver answered)"),
        ({("second", HOST): ["10.0.0.1"]}, "address blocked"),
        ({HOST: [PUBLIC, "fd00::1"]}, "address blocked"),
        ({HOST: ["::ffff:169.254.169.254"]}, "address blocked"),
        ({HOST: MISSING}, "has no address in the DNS | address unchecked, dns unchecked, malware clean"),
        ({HOST: SERVFAIL}, "has no address in the DNS"),
        ({("quad9", HOST): WITHHELD}, "malware blocked"),
        ({("cloudflare", HOST): ["0.0.0.0"]}, "malware blocked"),
        ({("quad9", HOST): SERVFAIL}, "malware unchecked (1 of 2 answered)"),
        ({LISTING: ["127.0.0.2"]}, "dnsbl blocked"),
        ({LISTING: ["127.0.0.10", "127.0.0.9"]}, "dnsbl blocked"),
        ({LISTING: ["127.0.0.10", "127.0.0.11"]}, "dnsbl clean"),
        ({LISTING: ["127.255.255.254"]}, "dnsbl unchecked"),
        ({LISTING: SERVFAIL}, "dnsbl unchecked"),
        ({f"2.0.0.127.{ZONE}": MISSING}, "dnsbl unchecked"),
        ({HOST: ["2606:2800::1"]}, "2606:2800::1 | address clean, dns clean, malware clean, dnsbl unchecked"),
        ({HOST: [f"64:ff9b::{PUBLIC}"], LISTING: ["127.0.0.4"]}, "dnsbl blocked"),
    ],
)
async def test_each_answer_is_read_as_its_service_means_it(web, judge, names, expected):
    web.names |= names
    assert expected in await judge()


async def test_only_addresses_that_the_zone_was_asked_about_are_used(web, judge):
    web.names[HOST] = [f"93.184.216.{last}" for last in range(1, 9)]
    assert (await judge()).startswith("93.184.216.1 93.184.216.2 |")
    assert sum(resolver == "zone" for resolver, _, _ in web.lookups) == 3


async def test_with_no_secure_resolver_the_refusal_names_the_setting(web, judge):
    verdict = await judge(resolvers=[f"https://127.0.0.1:{web.closed_port}/dns-query"])
    assert "no secure resolver answered" in verdict
    assert 'resolvers = ["system"]' in verdict
    assert all(resolver != "system" for resolver, _, _ in web.lookups)


async def test_a_resolver_with_an_untrusted_certificate_is_not_believed(web, judge):
    assert "certificate is not valid" in await judge(ca_file="")
    assert not web.lookups


async def test_the_system_resolver_serves_networks_that_block_secure_dns(web, judge):
    web.names |= {"b.example.test": ["93.184.216.9"], f"9.216.184.93.{ZONE}": ["127.0.0.2"]}
    hosts = (HOST, "b.example.test", "c.example.test")
    verdicts = await judge(*hosts, resolvers=["system"], malware_filters=[], dnsbl_resolver="system")
    good, listed, private = verdicts.splitlines()
    assert good.startswith(PUBLIC) and "malware unchecked" in good and "dnsbl clean" in good
    assert "dnsbl blocked" in listed
    assert "address blocked" in private


async def test_a_name_that_gets_no_answer_does_not_hold_up_the_others(web, judge):
    web.names["slow.example.test"], web.delay = SILENT, 0.05
    slow, good = (await judge("slow.example.test", HOST, dns_timeout=3)).splitlines()
    assert "no secure resolver answered" in slow
    assert good.startswith(f"{PUBLIC} | address clean, dns clean")


@pytest.mark.parametrize(("ttl", "rounds"), [(300, 1), (0, 2)])
async def test_answers_are_shared_and_kept_for_their_lifetime(web, judge, ttl, rounds):
    web.ttl = ttl
    await judge(HOST, HOST)
    await judge()
    assert len(web.lookups) == rounds * len(set(web.lookups))
