#!/usr/bin/env bash
# `replace [-E] SCRIPT FILE...` edits files in place, as GNU's `sed -i` does and that of macOS does not.
# SCRIPT is for POSIX sed, but `\n` and `\r` may stand in a replacement.
set -eu

options=-e
if [ "$1" = -E ]; then options=-Ee && shift; fi
new_line=$'\\\n' carriage_return=$'\r'
# Bash 5.2 would read `&` and `\` in what is put in.
shopt -u patsub_replacement 2>/dev/null || true
script=${1//\\n/$new_line}
script=${script//\\r/$carriage_return}
shift

for file; do
    # A copy, to keep the mode. It is renamed, so that nobody reads half a file.
    cp -p "$file" "$file.$$"
    sed "$options" "$script" "$file" >"$file.$$"
    mv -f "$file.$$" "$file"
done
