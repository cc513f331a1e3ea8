# shellcheck shell=sh
# run-task.mk puts this script in .SHELLFLAGS for a target that has a SHELL of its own, which so hands it to run-task.
exec "${0%/*}/bin/sh" "$@"
