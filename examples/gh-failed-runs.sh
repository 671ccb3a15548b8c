#!/usr/bin/env bash
# For `looper schedule add --when`: a line for each workflow whose latest run on this branch has failed, with the end
# of its log. Only runs that one of the AUTHORS started count. Needs gh and jq.
#
# usage: gh-failed-runs.sh AUTHOR...
set -euo pipefail
: "${1:?name the GitHub users whose runs count}"

gh api --method GET 'repos/{owner}/{repo}/actions/runs' -f "branch=$(git branch --show-current)" -f status=completed |
    jq -c '.workflow_runs | map(select(.head_repository.id == .repository.id))
        | group_by(.workflow_id)[] | max_by(.id)
        | select(.conclusion == "failure" and (.actor.login | IN($ARGS.positional[])))
        | {id, workflow: .name, commit: .head_sha, url: .html_url}' --args "$@" |
    while read -r run; do
        # Logs expire, and the failure is still worth knowing of.
        log=$(gh run view "$(jq .id <<<"$run")" --log-failed </dev/null | tail -c 6000) || log=
        jq -c --arg log "$log" '. + {$log}' <<<"$run"
    done
