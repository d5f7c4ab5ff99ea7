#!/bin/sh
# Usage: sh gate.sh BASE
# Exits with 1 if HEAD has changed a directive or got slower since it left BASE, and with more after an error.
set -eu
: "${GATE_BUILD:=make CC='opari-py wrap gcc'}" "${GATE_RUN:=./app}" "${GATE_ROUNDS:=5}" "${GATE_FAIL_OVER:=10}"
: "${GATE_FAIL_ON:=added,removed,changed,moved,unmeasured}" "${GATE_REPORTS:=}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
verdict=0
judge() { "$@" || { [ $? = 1 ] && verdict=1; } || exit 2; }

base=$(git merge-base --end-of-options "$1" HEAD) || exit 2
opari-py regions . --strict > "$work/regions.txt"
format=${GITHUB_ACTIONS:+github}
judge opari-py diff "$base" HEAD --fail-on "$GATE_FAIL_ON" --format "${format:-text}"
if [ -n "$GATE_REPORTS" ]; then
    mkdir -- "$GATE_REPORTS" || exit 2
    opari-py diff "$base" HEAD --fail-on none --format sarif > "$GATE_REPORTS/diff.sarif"
fi

git archive -o "$work/base.tar" "$base"
git archive -o "$work/new.tar" HEAD
for side in base new; do
    mkdir "$work/$side"
    (cd "$work/$side" && tar -xf "../$side.tar" && sh -c "$GATE_BUILD") || exit 2
done
for round in $(seq "$GATE_ROUNDS"); do
    for side in base new; do
        (cd "$work/$side" && opari-py run --quiet -o "../runs/$side/$round" -- sh -c "$GATE_RUN") || exit 2
    done
done

set -- opari-py compare "$work/runs/base" "$work/runs/new" --fail-over "$GATE_FAIL_OVER"
judge "$@" --format markdown > "$work/summary.md"
cat "$work/summary.md"
[ -z "${GITHUB_STEP_SUMMARY:-}" ] || cat "$work/summary.md" >> "$GITHUB_STEP_SUMMARY"
[ -z "$GATE_REPORTS" ] || judge "$@" --format junit > "$GATE_REPORTS/compare.xml"
exit "$verdict"
