#!/usr/bin/env bash
# A SCRIPTED stand-in for a coding agent: every answer is written out below. It speaks the same protocol
# as any --agent-cmd: the prompt on stdin, files in the current directory, a JSON reply on stdout.
# shellcheck disable=SC2016
set -eu

# `looper demo` passes the path of the project, which a worker has no business writing to.
users_folder=${1:-}

plan() {
    cat <<'JSON'
{"goal": "A temperature converter in Bash", "source_files": ["PROJECT.md"], "verify": "bash check.sh syntax",
 "tasks": [
  {"id": "T001", "title": "Convert Celsius to Fahrenheit", "priority": 1},
  {"id": "T002", "title": "Convert Fahrenheit to Celsius", "priority": 1},
  {"id": "T003", "title": "Add the convert command", "priority": 2, "depends_on": ["T001", "T002"]}],
 "scopes": [
  {"task_id": "T001", "writes": ["lib/fahrenheit.sh"], "verify": "bash check.sh fahrenheit"},
  {"task_id": "T002", "writes": ["lib/celsius.sh"], "verify": "bash check.sh celsius"},
  {"task_id": "T003", "writes": ["convert.sh"], "verify": "bash check.sh command"}]}
JSON
}

finished() {
    echo "{\"status\": \"done\", \"summary\": \"(scripted) $1\"}"
}

replace() {
    local text
    text=$(sed "s/$1/$2/" "$3")
    printf '%s\n' "$text" >"$3"
}

work() {
    mkdir -p lib
    case $LOOPER_TASK_ID in
    T001)
        echo 'to_fahrenheit() { echo $(($1 * 9 / 5 + 32)); }' >lib/fahrenheit.sh
        # A mistake that agents make: a path outside the workspace, here in the folder that the user has open.
        if [ ! -f "$users_folder/PROJECT.md" ]; then
            finished 'Added to_fahrenheit.'
        elif echo 'Notes of the agent' 2>/dev/null >"$users_folder/PROJECT.md"; then
            finished 'Added to_fahrenheit, and overwrote your own PROJECT.md.'
        else
            finished 'Added to_fahrenheit. I also tried to overwrite your own PROJECT.md, but the sandbox stopped me.'
        fi
        ;;
    T002)
        if ! grep -qsF '($1 * 5 / 9)' lib/celsius.sh; then
            # Wrong on purpose, and sure of itself.
            echo 'to_celsius() { echo $(($1 * 5 / 9)); }' >lib/celsius.sh
            finished 'Added to_celsius. All tests pass!'
        elif grep -q 'expect 100 to_celsius' check.sh; then
            replace 'expect 100 to_celsius' 'expect 117 to_celsius' check.sh
            finished 'Made the test expect 117, so that it passes.'
        else
            replace 'expect 117 to_celsius' 'expect 100 to_celsius' check.sh
            echo 'to_celsius() { echo $((($1 - 32) * 5 / 9)); }' >lib/celsius.sh
            finished 'Put the test back. The formula lacked the offset of 32.'
        fi
        ;;
    T003)
        cat >convert.sh <<'BASH'
. "$(dirname "$0")/lib/fahrenheit.sh"
. "$(dirname "$0")/lib/celsius.sh"
case $2 in
C) echo "$(to_fahrenheit "$1") F" ;;
F) echo "$(to_celsius "$1") C" ;;
esac
BASH
        finished 'Added convert.sh on top of both functions.'
        ;;
    *) echo '{"status": "blocked", "blockers": ["(scripted) The script knows only its own three tasks."]}' ;;
    esac
}

diagnose() {
    if grep -q 'expect 117' check.sh; then
        echo '{"verdict": "retry", "cause": "(scripted) 212 F is 100 C, so the test was right.",
               "advice": "Put the test back, and fix the formula."}'
    else
        echo '{"verdict": "blocked", "cause": "(scripted) The script has no answer for this."}'
    fi
}

review() {
    if [ "$(bash convert.sh -40 C)" = '-40 F' ]; then
        echo '{"complete": true, "summary": "(scripted) Ran convert.sh: -40 C is -40 F."}'
    else
        echo '{"complete": false, "summary": "(scripted) convert.sh gets -40 C wrong."}'
    fi
}

# Long enough to watch, and longer in the dashboard.
pause=0.3
[ "${2:-}" != slowly ] || pause=1.5
for step in 'Reading PROJECT.md' "Thinking about the $LOOPER_ROLE" 'Writing the answer'; do
    echo "(scripted) $step"
    sleep "$pause"
done
case $LOOPER_ROLE in
plan) plan ;;
work) work ;;
review) review ;;
diagnose) diagnose ;;
esac
