#!/usr/bin/env bash
# Tests one part of the converter.
# shellcheck source=/dev/null
set -eu

expect() {
    local wanted=$1 actual
    shift
    actual=$("$@")
    if [ "$actual" != "$wanted" ]; then
        echo "FAILED: '$*' gave $actual, not $wanted"
        exit 1
    fi
}

case $1 in
syntax) find . -name '*.sh' -print0 | xargs -0 -n1 bash -n ;;
fahrenheit) . lib/fahrenheit.sh && expect 212 to_fahrenheit 100 ;;
celsius) . lib/celsius.sh && expect 100 to_celsius 212 ;;
command) expect '212 F' bash convert.sh 100 C && expect '100 C' bash convert.sh 212 F ;;
*) exit 2 ;;
esac
