#!/usr/bin/env bash
# Unpacks Debian packages into a folder, with the dependencies that the host lacks. It needs no
# root, and changes nothing outside the folder. Usage: unpack_apt.sh FOLDER PACKAGE...
set -euo pipefail
folder=$1
shift
mkdir -p "$folder"/apt/{lists,archives}/partial
apt=(apt-get -qq -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt")
# An unrelated source may be down. If a needed one is, the next command fails.
"${apt[@]}" update || true
"${apt[@]}" install --download-only --reinstall --no-install-recommends --yes "$@"
for package in "$folder"/apt/archives/*.deb; do dpkg --extract "$package" "$folder"; done
rm -r "$folder/apt"
