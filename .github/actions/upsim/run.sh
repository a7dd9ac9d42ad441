#!/usr/bin/env bash
# Runs the upsim in $1 with each line of ARGUMENTS as one argument, and ends with its status.
set -euo pipefail

arguments=()
while IFS= read -r line; do
  line=${line%$'\r'}
  [ -z "$line" ] || arguments+=("$line")
done <<<"$ARGUMENTS"

"$1" run "${arguments[@]}" --report "$REPORT" -o markdown >>"$GITHUB_STEP_SUMMARY"
