#!/bin/sh
# Writes .env with a new secret for this SearXNG. An existing secret is kept.
set -eu
cd "$(dirname "$0")"
umask 077

if ! grep -qs '^SEARXNG_SECRET=.' .env; then
    secret=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
    printf '\nSEARXNG_SECRET=%s\n' "$secret" >>.env
fi

echo "Start it:       docker compose up -d"
echo "In safe-agent:  /web-search-config searxng http://127.0.0.1:8080/search"
