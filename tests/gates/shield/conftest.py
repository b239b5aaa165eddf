import pytest

from safe_agent.core.settings import Settings


@pytest.fixture
def start(start_runtime):
    """A runtime in the given shield mode. The model reviews nothing unasked."""

    async def start(shield="ask", review=False, **options):
        settings = Settings()
        settings.shield.mode, settings.shield.review = shield, review
        return await start_runtime(settings=settings, **options)

    return start
