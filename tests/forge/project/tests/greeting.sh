#!/bin/sh
test -n "$(sh greet.sh)"
