#!/usr/bin/env bash
# The scripted agent. A test supplies a role's behaviour in $TEST/on-ROLE.sh, with these helpers at hand.
# shellcheck source=/dev/null
. "$TEST/helpers.sh"

TASK=${LOOPER_TASK_ID:-}
name=$LOOPER_ROLE${TASK:+ $TASK}
echo "$name" >>"$TEST/calls"
# Counts this role's calls for this task, from 1.
CALL=$(grep -cxF "$name" "$TEST/calls")
PROMPT="$TEST/prompt ${name//\//_} $CALL"
cat >"$PROMPT"

# The review of one task has a script of its own.
role=$LOOPER_ROLE
if [ "$role" = review ] && [ "$TASK" ]; then role=task-review; fi
if [ -e "$TEST/on-$role.sh" ]; then
    . "$TEST/on-$role.sh"
    exit
fi
case $LOOPER_ROLE in
plan) echo '{"verify": "test ! -e broken"}' ;;
work) echo "$TASK" >"$TASK.txt" && finish ;;
report) finish ;;
diagnose) echo '{"verdict": "retry"}' ;;
review) echo '{"complete": true}' ;;
esac
