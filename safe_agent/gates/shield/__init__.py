"""The prompt shield: what may steer the agent, and what is kept away from it."""
