"""Addresses are only judged here. Nothing connects."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.web.addresses import (
    AddressRefused,
    canonical_host,
    parse_allowed,
    parse_literal,
    require_public,
    resolve,
    why_private,
)

PRIVATE = """
    127.1 2130706433 0x7f000001 0X7F.1 0177.0.0.1 127.0.0.1. １２７。０。０。１ ①②⑦.0.0.1 0
    10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 198.18.0.1
    224.0.0.1 255.255.255.255 [::1] :: fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 2001::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:0.0.0.0 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:a9fe:a9fe::
"""


@pytest.mark.parametrize("host", PRIVATE.split())
def test_a_private_or_reserved_address_is_known_in_any_spelling(host):
    assert why_private(parse_literal(host))


@pytest.mark.parametrize(
    "host", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
)
def test_a_public_address_passes(host):
    assert why_private(parse_literal(host)) == ""


@given(st.ip_addresses(v=4))
def test_every_form_of_an_ipv4_address_is_judged_alike(address):
    number = int(address)
    for spelling in (str(number), hex(number), ".".join(f"0{byte:o}" for byte in address.packed)):
        assert parse_literal(spelling) == address
    for wrapped in (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80):
        assert bool(why_private(IPv6Address(wrapped))) == bool(why_private(address))


@pytest.mark.parametrize(
    ("host", "name"), [("Example.COM.", "example.com"), ("Bücher.example", "xn--bcher-kva.example")]
)
def test_a_name_has_one_spelling(host, name):
    assert canonical_host(host) == name
    assert parse_literal(host) is None


@pytest.mark.parametrize(
    "host", ["", "a b", "1.2.3.4 x", "1.2.3.4.5", "4294967296", "a..b", "a\n", "a\0b", "a:b"]
)
def test_what_is_no_host_is_refused(host):
    with pytest.raises(UserError, match="not a host name"):
        canonical_host(host)


@given(st.text() | st.text("0123456789abcx.:[]%。"))
def test_a_canonical_host_stays_as_it_is(text):
    host = None
    with suppress(UserError):
        host = canonical_host(text)
    assert host is None or canonical_host(host) == host


def test_the_user_can_allow_addresses_and_ranges():
    allowed = parse_allowed([" 10.0.0.5", "192.168.1.7/24"])
    for host in ("10.0.0.5", "::ffff:10.0.0.5", "192.168.1.200"):
        assert why_private(ip_address(host), allowed) == ""
    assert why_private(ip_address("10.0.0.6"), allowed) == "a private address"
    with pytest.raises(UserError, match="intranet"):
        parse_allowed(["intranet"])


def test_one_private_address_among_public_ones_refuses_the_name():
    with pytest.raises(AddressRefused, match=r"a\.test leads to 10\.0\.0\.1, which is a private address"):
        require_public("a.test", [ip_address("8.8.8.8"), ip_address("10.0.0.1")])


async def test_resolving_returns_only_checked_addresses():
    with pytest.raises(AddressRefused, match="loopback"):
        await resolve("localhost")
    assert ip_address("127.0.0.1") in await resolve("localhost", parse_allowed(["127.0.0.1", "::1"]))
