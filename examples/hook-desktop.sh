#!/usr/bin/env bash
# A desktop notification when the run is complete or needs you.
set -euo pipefail

case $2 in needs-you | complete) ;; *) exit 0 ;; esac

if [ "$(uname)" = Darwin ]; then
    osascript -e 'display notification (system attribute "LOOPER_MESSAGE") with title "Looper"'
else
    notify-send -- Looper "$LOOPER_MESSAGE"
fi
