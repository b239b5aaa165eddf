"""The path policy, change sets, staging, landing and undo."""
