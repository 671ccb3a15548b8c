#!/bin/sh
# The benchmarks' agent. A task's id is a number, and $BENCH/work.sh does its work.
case $LOOPER_ROLE in
plan) cat "$BENCH/plan.json" ;;
review) echo '{"complete": true}' ;;
work)
    # shellcheck source=/dev/null
    . "$BENCH/work.sh"
    echo '{"status": "done", "summary": "Changed one file."}'
    ;;
esac
