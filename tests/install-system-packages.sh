#!/bin/sh
# Installs those of the given packages that this machine lacks, if we may; otherwise says how.
# Without arguments, they are the ones in system-packages.txt.
set -eu
wanted=${*:-$(grep -v '^#' "$(dirname "$0")/system-packages.txt" | xargs)}

if ! command -v dpkg-query >/dev/null; then
    echo "This needs the equivalents of these Debian packages; tests whose programs are missing are skipped: $wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    sudo=
elif sudo -n true 2>/dev/null; then
    sudo=sudo
else
    echo "Some packages are missing. To install them, run: sudo apt-get install$missing" >&2
    exit 0
fi
echo "Installing$missing"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
