"""`python -m safe_agent`."""

from safe_agent.cli.main import main

main()
