#!/usr/bin/env bash
# What a careful person would write with plain git: baseline.sh TASKS AGENT CHECK
set -euo pipefail
accepted=$(git rev-parse HEAD)
work=$BENCH/work check=$BENCH/check

for ((task = 1; task <= $1; task++)); do
    git worktree add --quiet --detach "$work" "$accepted"
    (cd "$work" && LOOPER_ROLE=work LOOPER_TASK_ID=$task sh "$2" >/dev/null)
    git -C "$work" add --all
    result=$(git commit-tree -p "$accepted" -m "Task $task" "$(git -C "$work" write-tree)")
    git worktree add --quiet --detach "$check" "$result"
    (cd "$check" && bash -c "$3")
    git diff --binary "$accepted" "$result" | git apply
    git worktree remove --force "$work"
    git worktree remove --force "$check"
    accepted=$result
done
