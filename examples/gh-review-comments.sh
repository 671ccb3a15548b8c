#!/usr/bin/env bash
# For `looper schedule add --when`: a line for each review comment that one of the AUTHORS has left on this branch's
# open pull request. Needs gh and jq.
#
# usage: gh-review-comments.sh AUTHOR...
set -euo pipefail
: "${1:?name the GitHub users whose comments count}"

pulls=$(gh pr list --head "$(git branch --show-current)" --json number,isCrossRepository)
for pull in $(jq '.[] | select(.isCrossRepository | not) | .number' <<<"$pulls"); do
    gh api --paginate "repos/{owner}/{repo}/pulls/$pull/comments" |
        jq -c '.[] | select(.user.login | IN($ARGS.positional[]))
            | {id, author: .user.login, path, line, body, url: .html_url}' --args "$@"
done
