"""The `[web]` table."""

from typing import Annotated, Literal

from msgspec import Meta, field

from safe_agent.core.settings.section import Section

Provider = Literal["auto", "searxng", "duckduckgo-html"]
SYSTEM_RESOLVER = "system"


class WebSettings(Section):
    provider: Provider = "auto"
    searxng_url: str = ""
    duckduckgo_url: str = "https://html.duckduckgo.com/html/"
    plan_queries: bool = True
    # Each resolver is a DNS-over-HTTPS URL, or "system" for the machine's own name servers.
    resolvers: Annotated[list[str], Meta(min_length=1)] = field(
        default_factory=lambda: ["https://cloudflare-dns.com/dns-query", "https://dns.google/dns-query"]
    )
    malware_filters: list[str] = field(
        default_factory=lambda: [
            "https://dns.quad9.net/dns-query",
            "https://security.cloudflare-dns.com/dns-query",
        ]
    )
    dnsbl_resolver: str = SYSTEM_RESOLVER  # Spamhaus does not answer the big public resolvers
    # For each zone, the N of the 127.0.0.N answers that mean abuse. Here: SBL, CSS, XBL, DROP and BCL.
    dnsbl_zones: dict[str, list[int]] = field(default_factory=lambda: {"zen.spamhaus.org": [2, 3, 4, 9, 30]})
    allowed_private: list[str] = []  # addresses and ranges
    ca_file: str = ""  # more certificate authorities to trust
    include_risky_content: bool = False
    block_dangerous: bool = False
    dns_timeout: Annotated[float, Meta(gt=0)] = 3  # seconds
    timeout: Annotated[float, Meta(gt=0)] = 15  # seconds, for each page, each query and the planning
    max_page_bytes: Annotated[int, Meta(gt=0)] = 5_000_000  # after decompression

    def __post_init__(self) -> None:
        for resolver in (*self.resolvers, *self.malware_filters, self.dnsbl_resolver):
            if resolver != SYSTEM_RESOLVER and not resolver.lower().startswith("https://"):
                raise ValueError(f'the resolver {resolver!r} is neither an https:// URL nor "system"')
