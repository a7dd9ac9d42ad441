#!/usr/bin/env bash
# Usage: check.sh UPSIM FOLDER [PART...], where a part is bugs, repeats or sound. `make guests` runs it.
set -euo pipefail
upsim=$1 folder=$2 example=$(cd "$(dirname "$0")" && pwd)
shift 2
mkdir -p "$folder"
cd "$folder"
as_guest=(--replaces pools --guest-account node-upgrade/operator --guest)

# build NAME [PATCH] builds a copy of the example. The copy keeps its path, so that Go's cache serves each build.
build() {
  rm -rf source && cp -R "$example" source
  go mod edit -C source -replace "github.com/upsim/upsim/sim/guest=$example/../../../sim/guest"
  if [ -n "${2:-}" ]; then patch -s -p1 -d source <"$2"; fi
  "$upsim" build -C source ./cmd/guest -o "$PWD/$1"
}

# Each bug is found within a minute, and its shrunk scenario fails with the bug and passes without.
bugs() {
  for patch in "$example"/bugs/*.patch; do
    name=$(basename "$patch" .patch)
    build "$name" "$patch"
    rm -rf "$name.campaign"
    "$upsim" fuzz "$example/scenario.yaml" --variant plain "${as_guest[@]}" "operator=./$name" --first --for 1m --out "$name.campaign" && exit 1
    grep -q '"shrunk": true' "$name.campaign/campaign.json"
    "$upsim" run "$name".campaign/findings/*.yaml "${as_guest[@]}" "operator=./$name" >/dev/null && exit 1
    "$upsim" run "$name".campaign/findings/*.yaml "${as_guest[@]}" operator=./sound >/dev/null
  done
}

# Two processes give the same trace for each of 200 seeds with faults.
repeats() {
  for process in first second; do
    "$upsim" run "$example/scenario.yaml" --variant faults "${as_guest[@]}" operator=./sound --seeds 200 -o json | grep '"traceDigest"' >"$process.digests"
  done
  cmp first.digests second.digests
  echo "$(wc -l <first.digests) seeds repeat, and $(sort -u first.digests | wc -l) of their traces are distinct."
}

sound() {
  rm -rf sound.campaign
  "$upsim" fuzz "$example/scenario.yaml" --variant plain "${as_guest[@]}" operator=./sound --runs 2000 --out sound.campaign
}

build sound
for part in ${*:-bugs repeats sound}; do "$part"; done
