#!/bin/sh
# Runs the tests, and leaves a record for the scenario.
set -e
record=$(mktemp -d "$TEST/checks/XXXXXX")
env >"$record/environment"
echo "printed by check number $((6 * 7))"
for script in tests/*.sh; do sh "$script"; done
git rev-parse 'HEAD^{tree}' >"$record/passed"
