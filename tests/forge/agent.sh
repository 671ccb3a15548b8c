#!/usr/bin/env bash
# The scripted agent. It records each call in $TEST/calls. As a worker it runs $TEST/work.sh, which has the
# functions below, and may set `reply` and `cost`.

# Adds the file NAME.txt, with a test that fails without it.
add() {
    echo "$1" >"$1.txt"
    echo "test -e $1.txt" >"tests/$1.sh"
}

was_told() { grep -qF "$1" "$record/told"; }

ask() { reply="{\"status\": \"blocked\", \"blockers\": [\"$1\"], \"unblock_when\": \"Somebody answers.\"}"; }

# Until the scenario releases the worker.
pause() {
    touch "$TEST/paused"
    until [ -e "$TEST/released" ]; do sleep 0.05; done
}

call=1
until mkdir "$TEST/calls/$call" 2>/dev/null; do call=$((call + 1)); done
record=$TEST/calls/$call
env >"$record/environment"
# Long texts are in files that the prompt names.
prompt=$(cat)
echo "$prompt" >"$record/told"
for file in "$(dirname "$LOOPER_PROMPT_FILE")"/{*,*/*}; do
    if [[ -f $file && $prompt == *"$file"* ]]; then cat "$file" >>"$record/told"; fi
done
echo "$LOOPER_ROLE" >"$record/role"
echo "printed by agent number $((6 * 7))" >&2

cost=0
case $LOOPER_ROLE in
plan) reply='{"verify": "sh check.sh"}' ;;
review) reply='{"complete": true}' ;;
diagnose) reply='{"verdict": "already_done", "cause": "Nothing has to change."}' ;;
*)
    reply='{"status": "done", "summary": "Did it."}'
    # shellcheck source=/dev/null
    . "$TEST/work.sh"
    ;;
esac
# In the form of Claude Code, which has room for a cost.
printf '{"type": "result", "subtype": "success", "is_error": false, "result": "", "structured_output": %s, ' "$reply"
printf '"modelUsage": {"scripted": {"inputTokens": 10, "outputTokens": 10, "costUSD": %s}}}\n' "$cost"
