#!/usr/bin/env bash
# For scripted agents and checks.

finish() { echo '{"status": "done", "summary": "Did it."}'; }

mark() { touch "$TEST/$1"; }

# Waits for a command to succeed. It gives up in the end, so that a failing test leaves nothing running.
await() {
    for _ in {1..3000}; do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.02
    done
    exit 99
}

await_mark() { await test -e "$TEST/$1"; }

await_event() { await has_event "$1"; }

has_event() { git -C "$PROJECT" log --format=%s refs/looper/journal | grep -qF "$1"; }
