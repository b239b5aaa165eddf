"""`secure_web_search`: search the web and read pages, through the checks of the web package."""

from collections.abc import Sequence

from safe_agent.core.effects import Effect, SearchWeb
from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.protocols import Model
from safe_agent.tools.base import Arguments, Outcome, Running, Tool


class SearchArguments(Arguments, rename="camel"):
    question: str = ""
    sites: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()


class SecureWebSearch(Tool[SearchArguments]):
    name = "secure_web_search"
    description = "Search the web, or read HTTPS pages by giving only urls."
    arguments = SearchArguments
    parallel = True

    def __init__(self, project: Project, model: Model) -> None:
        self._project, self._model = project, model

    def title(self, arguments: SearchArguments) -> str:
        return " ".join((arguments.question, *arguments.urls)).strip()

    def plan(self, arguments: SearchArguments) -> Sequence[Effect]:
        return [SearchWeb(arguments.question, arguments.urls, arguments.sites)]

    async def run(self, arguments: SearchArguments, running: Running) -> Outcome:
        raise UserError("No search provider is available.")
