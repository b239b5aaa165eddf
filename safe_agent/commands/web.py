"""`/web-search-config` and `/web-search-ip`."""

from typing import get_args

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.settings import save_settings
from safe_agent.core.settings.web import Provider
from safe_agent.core.text import count
from safe_agent.tools.web_search import MOST_URLS
from safe_agent.web.addresses import parse_allowed, parse_literal, why_private
from safe_agent.web.saved import saved_urls
from safe_agent.web.urls import given_url, searxng_endpoint

_PROVIDERS: tuple[Provider, ...] = get_args(Provider)


async def _show_config(runtime: Runtime, arguments: str) -> Reply:
    settings = runtime.project.settings.web
    rows = [("Setting", "Value")]
    for name in settings.__struct_fields__:
        value = getattr(settings, name)
        shown = ", ".join(value) if isinstance(value, list | dict) else str(value)
        rows.append((name, shown.lower() if isinstance(value, bool) else shown or "none"))
    return Reply(f"Web search, from [web] in {runtime.project.home.config_file}", rows)


async def _set_searxng(runtime: Runtime, arguments: str) -> Reply:
    if not arguments:
        raise UserError("Usage: /web-search-config searxng URL|off, such as http://127.0.0.1:8080/search")
    url = "" if arguments.lower() == "off" else str(searxng_endpoint(arguments))
    settings = runtime.project.settings.web
    save_settings(runtime.project.home.config_file, "web", searxng_url=url)
    settings.searxng_url = url
    return Reply(f"SearXNG: {url or 'none'}. The provider is {settings.provider}.")


async def _set_provider(runtime: Runtime, arguments: str) -> Reply:
    provider = next((name for name in _PROVIDERS if name == arguments.lower()), None)
    if provider is None:
        raise UserError(f"Usage: /web-search-config provider {'|'.join(_PROVIDERS)}")
    settings = runtime.project.settings.web
    save_settings(runtime.project.home.config_file, "web", provider=provider)
    settings.provider = provider
    if provider == "searxng" and not settings.searxng_url:
        return Reply("The provider is searxng. Set its server with /web-search-config searxng URL.")
    return Reply(f"The provider is {provider}.")


async def _list_ips(runtime: Runtime, arguments: str) -> Reply:
    urls = saved_urls(runtime.project.home).load().urls
    return Reply("\n".join(urls) or "No IP URLs are saved. Add one with /web-search-ip add IP|URL.")


async def _add_ip(runtime: Runtime, arguments: str) -> Reply:
    url = given_url(arguments) if arguments else None
    if url is None or (address := parse_literal(url.host)) is None:
        raise UserError("Give an IP address or an HTTPS URL with one, such as https://192.168.1.1/status.")
    why = why_private(address, parse_allowed(runtime.project.settings.web.allowed_private))
    with saved_urls(runtime.project.home).update() as saved:
        saved.urls = list(dict.fromkeys((*saved.urls, str(url))))
        if len(saved.urls) > MOST_URLS:
            raise UserError(f"At most {MOST_URLS} URLs can be saved. Remove one first.")
    note = f" It is {why}, so each read needs your approval unless [web] allowed_private lists it."
    return Reply(f"Saved {url}.{note if why else ''}")


async def _remove_ip(runtime: Runtime, arguments: str) -> Reply:
    """A bare address removes every URL that has it."""
    if not arguments:
        raise UserError("Usage: /web-search-ip remove IP|URL")
    url, bare = given_url(arguments), parse_literal(arguments) is not None
    with saved_urls(runtime.project.home).update() as saved:
        gone = [
            each for each in saved.urls if each == str(url) or (bare and given_url(each).host == url.host)
        ]
        if not gone:
            raise UserError(f"{arguments} is not saved. See /web-search-ip list.")
        saved.urls = [each for each in saved.urls if each not in gone]
    return Reply(f"Removed {', '.join(gone)}.")


async def _reset_ips(runtime: Runtime, arguments: str) -> Reply:
    with saved_urls(runtime.project.home).update() as saved:
        gone, saved.urls = saved.urls, []
    return Reply("\n".join((f"Removed {count(len(gone), 'saved URL')}.", *gone)))


COMMANDS: list[Command] = [
    with_subcommands(
        "web-search-config",
        "Show or choose the web search provider",
        {
            "": _show_config,
            "list": _show_config,
            "searxng URL|off": _set_searxng,
            "provider NAME": _set_provider,
        },
        more=lambda runtime, typed: [f"provider {name}" for name in _PROVIDERS],
        while_busy=True,
    ),
    with_subcommands(
        "web-search-ip",
        "Save IP URLs that a search can include",
        {
            "": _list_ips,
            "list": _list_ips,
            "add IP|URL": _add_ip,
            "remove IP|URL": _remove_ip,
            "reset": _reset_ips,
        },
        more=lambda runtime, typed: [f"remove {url}" for url in saved_urls(runtime.project.home).load().urls],
        while_busy=True,
    ),
]
