"""The loop, the dispatcher, the session log, compaction and the system prompt."""
