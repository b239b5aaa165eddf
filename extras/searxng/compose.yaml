name: safe-agent-searxng

services:
  searxng:
    image: docker.io/searxng/searxng:${SEARXNG_VERSION:-latest}
    restart: unless-stopped
    ports:
      - "127.0.0.1:${SEARXNG_HOST_PORT:-8080}:8080" # loopback only: the server has no login and no limiter
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?run ./init.sh first}
    volumes:
      - ./settings.yml:/etc/searxng/settings.yml:ro,z
      - cache:/var/cache/searxng
    security_opt:
      - no-new-privileges:true

volumes:
  cache:
