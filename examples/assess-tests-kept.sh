#!/usr/bin/env bash
# An advisory judge: asks for a review when a change removes more assertions than it adds. Needs jq.
set -euo pipefail

jq '
    def assertions(sign): [.patch | split("\n")[] | select(startswith(sign) and test("assert|expect\\("))] | length;
    {removed: assertions("-"), added: assertions("+")}
    | .outcome = if .removed > .added then "review" else "pass" end
    | .reason = "removes \(.removed) assertions and adds \(.added)"
' "$LOOPER_EVIDENCE_FILE" >"$LOOPER_ASSESS_REPORT"
