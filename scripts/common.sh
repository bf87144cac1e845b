# shellcheck shell=bash
# Sourced by every script: strict mode, the repository root as working directory, and messages.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Holds what scripts/prepare unpacks. Several checkouts can share one.
export IBFABRIC_DEPS=${IBFABRIC_DEPS:-$PWD/build/deps}

# The interpreter that sees the distribution's python3-* packages.
# shellcheck disable=SC2034
readonly python=/usr/bin/python3

announce() { printf '== %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

packages_of() {
  [[ -f scripts/packages/$1.txt ]] || fail "no list scripts/packages/$1.txt"
  sed -e 's/\s*#.*//' -e '/^\s*$/d' "scripts/packages/$1.txt"
}

# NAME=VERSION of the source packages behind the installed libraries that have no static form.
static_sources() {
  dpkg-query -Wf '${source:Package}=${source:Version}\n' libfmt-dev libisal-dev prometheus-cpp-dev
}

# Their folder in $IBFABRIC_DEPS. An update of any of them gives a new one.
sources_folder() { echo "sources-$(static_sources | sha256sum | head -c 8)"; }

# Usage: build_targets PRESET [TARGET...]
build_targets() {
  announce "Building build/$1"
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- "${@:2}"
}

# Usage: build_preset PRESET [CMAKE_ARGUMENT...]
build_preset() {
  cmake --log-level=WARNING -DIBFABRIC_STATIC=OFF --preset "$@" >/dev/null
  build_targets "$1"
}
