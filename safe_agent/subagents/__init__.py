"""Child agents: specs, the registry, profiles, child processes and chains."""
