"""The `[sandbox]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from safe_agent.core.settings.section import Section

Port = Annotated[int, Meta(ge=1, le=65535)]


class SandboxSettings(Section):
    mode: Literal["auto", "off"] = "auto"
    readable: list[str] = []  # more folders and files that commands may read, such as a toolchain
    env: list[str] = []  # more environment variables that commands get; `*` is a wildcard
    private_addresses: list[str] = []  # addresses and ranges that an approved host may lead to
    publish: dict[str, Port] = {}  # name = port in the sandbox, which the user's browser can open
    services: dict[str, Port] = {}  # name = port on this machine, which commands can reach
