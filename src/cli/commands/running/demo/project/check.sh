#!/usr/bin/env bash
# Tests one part of the converter.
# shellcheck source=/dev/null
set -eu

# Prints its result as TAP, from which Looper learns which tests ran.
expect() {
    local wanted=$1 actual
    shift
    actual=$("$@" 2>&1) || true
    count=$((count + 1))
    if [ "$actual" = "$wanted" ]; then
        echo "ok $count - $*"
    else
        echo "not ok $count - $*"
        echo "# FAILED: it gave $actual, not $wanted"
        failed=1
    fi
}

count=0 failed=0
for part in lib/*.sh; do
    [ ! -f "$part" ] || . "$part"
done

case $1 in
syntax) find . -name '*.sh' -print0 | xargs -0 -n1 bash -n ;;
fahrenheit) expect 212 to_fahrenheit 100 ;;
celsius) expect 100 to_celsius 212 ;;
command) expect '212 F' bash convert.sh 100 C && expect '100 C' bash convert.sh 212 F ;;
*) exit 2 ;;
esac
[ "$count" = 0 ] || echo "1..$count"
exit "$failed"
