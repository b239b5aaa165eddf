use_default_settings: true

server:
  # secret_key comes from SEARXNG_SECRET, which init.sh writes to .env.
  limiter: false # it would take safe-agent for a bot
  public_instance: false

search:
  formats:
    - html
    - json
