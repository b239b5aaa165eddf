"""The `[mcp.NAME]` tables."""

from safe_agent.core.settings.section import Section


class McpServer(Section):
    command: str = ""
