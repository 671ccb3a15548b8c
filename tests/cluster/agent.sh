#!/bin/sh
# The cluster's agent. A task named `hang-…` does half of its work and waits, unless that half is there already.
case $LOOPER_ROLE in
plan) echo '{}' ;;
review) echo '{"complete": true}' ;;
work)
    result=results/$LOOPER_TASK_ID
    mkdir -p results
    case $LOOPER_TASK_ID in
    hang-*)
        if [ ! -e "$result" ]; then
            echo "begun on $(uname -n)" >"$result"
            sleep 600
        fi
        ;;
    esac
    {
        echo "finished on $(uname -n)"
        echo "login: $(cat "$HOME/login")"
        echo "sees the project: $(if [ -e "$CONTROLLERS_PROJECT" ]; then echo yes; else echo no; fi)"
        echo "unlisted: ${UNLISTED:-none}"
    } >>"$result"
    echo '{"status": "done", "summary": "Wrote one file."}'
    ;;
esac
