#!/usr/bin/env bash
# For scripted agents and checks.

finish() { echo '{"status": "done", "summary": "Did it."}'; }

mark() { touch "$TEST/$1"; }

# Waits for a command to succeed. It gives up in the end, so that a failing test leaves nothing running.
await() {
    local try
    for try in {1..1000}; do
        if "$@" >/dev/null 2>&1; then return; fi
        # Each try starts processes, so a long wait tries less often.
        if ((try < 5)); then sleep 0.02; else sleep 0.1; fi
    done
    exit 99
}

await_mark() { await test -e "$TEST/$1"; }

await_event() { await has_event "$1"; }

has_event() { git -C "$PROJECT" log --format=%s refs/looper/journal | grep -qF "$1"; }

# A task is merged once for its proof, and again in the queue if other work is ahead of it.
await_queued() { await is_queued "$1"; }

is_queued() { [ "$(git -C "$PROJECT" log --format=%s refs/looper/journal | grep -cF "$1: the change is merged")" -ge 2 ]; }
