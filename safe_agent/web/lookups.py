"""DNS questions to the configured resolvers: over HTTPS in wire format, side by side, and cached."""

import asyncio
import ssl
import time
from collections import defaultdict
from contextlib import suppress
from ipaddress import ip_address

import dns.asyncresolver
import dns.exception
import dns.message
import dns.rcode
import dns.resolver
import httpx

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.settings.web import SYSTEM_RESOLVER
from safe_agent.web.addresses import Address
from safe_agent.web.transport import Unreachable, new_pool, post

_WIRE_FORMAT = {"Content-Type": "application/dns-message", "Accept": "application/dns-message"}
_LONGEST_TTL = 600
_CACHED_ANSWERS = 4096

Question = tuple[str, str, str]  # resolver, name, record type


class Answer(Record):
    addresses: tuple[Address, ...] = ()
    failed: bool = False  # the resolver answered, with an error such as SERVFAIL
    withheld: bool = False  # "no such name" with no authority to say so: a filter's own word
    expires: float = 0


class AnswerCache:
    def __init__(self) -> None:
        self._answers: dict[Question, Answer] = {}

    def get(self, question: Question) -> Answer | None:
        answer = self._answers.get(question)
        return answer if answer and answer.expires > time.time() else None

    def put(self, question: Question, answer: Answer) -> None:
        self._answers[question] = answer
        if len(self._answers) > _CACHED_ANSWERS:
            del self._answers[next(iter(self._answers))]


class Lookups:
    """The DNS traffic of one call. Each question is put once, however many pages wait for it."""

    def __init__(self, tls: ssl.SSLContext, cache: AnswerCache, seconds: float) -> None:
        self._tls, self._cache, self._seconds = tls, cache, seconds
        self._pools: dict[str, httpx.AsyncHTTPTransport] = defaultdict(lambda: new_pool(tls))
        self._asked: dict[Question, asyncio.Task[Answer | None]] = {}
        self.unreachable: dict[str, str] = {}  # why, by resolver; these are not waited for again

    async def ask(self, resolver: str, name: str, kind: str = "A") -> Answer | None:
        """None if the resolver did not answer."""
        question = (resolver, name, kind)
        if cached := self._cache.get(question):
            return cached
        if question not in self._asked:
            self._asked[question] = asyncio.create_task(self._look_up(question))
        return await asyncio.shield(self._asked[question])

    async def aclose(self) -> None:
        for task in self._asked.values():
            task.cancel()
        await asyncio.gather(*self._asked.values(), return_exceptions=True)
        for pool in self._pools.values():
            await pool.aclose()

    async def _look_up(self, question: Question) -> Answer | None:
        resolver, name, kind = question
        if resolver in self.unreachable:
            return None
        try:
            async with asyncio.timeout(self._seconds):
                system = resolver == SYSTEM_RESOLVER
                answer = _read(await (_ask_system(name, kind) if system else self._ask_securely(question)))
        except Unreachable as error:
            self.unreachable[resolver] = str(error)
            return None
        except (UserError, TimeoutError, dns.exception.DNSException, httpx.InvalidURL):
            return None
        self._cache.put(question, answer)
        return answer

    async def _ask_securely(self, question: Question) -> dns.message.Message:
        resolver, name, kind = question
        query = dns.message.make_query(name, kind, id=0)

        async def exchange(pool: httpx.AsyncHTTPTransport) -> dns.message.Message:
            response = await post(pool, resolver, _WIRE_FORMAT, query.to_wire(), self._seconds / 2)
            message = dns.message.from_wire(response.body)
            if not query.is_response(message):
                raise dns.exception.FormError
            return message

        # On a shared HTTP/2 connection, httpx can leave an answer waiting behind a question that gets none.
        # So a late one is asked again on a connection of its own.
        with suppress(UserError, TimeoutError):
            async with asyncio.timeout(self._seconds / 3):
                return await exchange(self._pools[resolver])
        async with new_pool(self._tls) as pool:
            return await exchange(pool)


async def _ask_system(name: str, kind: str) -> dns.message.Message:
    try:
        return (
            await dns.asyncresolver.Resolver().resolve(f"{name}.", kind, raise_on_no_answer=False)
        ).response
    except dns.resolver.NXDOMAIN as missing:
        message: dns.message.Message = next(iter(missing.kwargs["responses"].values()))
        return message


def _read(message: dns.message.Message) -> Answer:
    missing = message.rcode() == dns.rcode.NXDOMAIN
    if not isinstance(message, dns.message.QueryMessage) or not (
        missing or message.rcode() == dns.rcode.NOERROR
    ):
        return Answer(failed=True)
    chain = message.resolve_chaining()
    return Answer(
        tuple(ip_address(record.address) for record in chain.answer or ()),
        withheld=missing and not message.authority,
        expires=time.time() + min(chain.minimum_ttl, _LONGEST_TTL),
    )
