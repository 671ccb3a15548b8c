#!/usr/bin/env bash
# Posts everything but a finished task to $WEBHOOK_URL, with the "text" that chat services show. Needs jq and curl.
set -euo pipefail

[ "$2" != "done" ] || exit 0

jq '.text = .message' "$3" |
    curl --fail --silent --show-error --header 'Content-Type: application/json' --data-binary @- "$WEBHOOK_URL"
