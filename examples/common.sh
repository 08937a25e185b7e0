# shellcheck shell=bash
# What the examples share. Each runs in a temporary copy of its folder, and cleans up after itself.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${GRAPHTIDE:-} ]]; then
  cargo build --release --manifest-path "$root/Cargo.toml"
  GRAPHTIDE=${CARGO_TARGET_DIR:-$root/target}/release/graphtide
fi
GRAPHTIDE=$(realpath "$(command -v "$GRAPHTIDE")")

work=$(mktemp -d)
cp -R "$(dirname "$0")/." "$work"
cd "$work"

clean_up() {
  local status=$?
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait
  if ((status)); then cat graphtide.log >&2; fi
  rm -rf "$work"
}
trap clean_up EXIT

graphtide() { "$GRAPHTIDE" "$@"; }
services() { "$root/scripts/services" "$@"; }
say() { printf '\n== %s\n' "$*"; }
api() { curl --silent --fail --noproxy '*' --write-out '\n' "$url$1"; }

# Starts Kafka and PostgreSQL unless they are running, and names this run's topics and tables.
use_services() {
  services start
  eval "$(services env)"
  export BROKERS=$GRAPHTIDE_TEST_KAFKA DATABASE_URL=$GRAPHTIDE_TEST_POSTGRES RUN=$RANDOM$RANDOM
}

# until_it_prints TEXT COMMAND...: repeats the command for up to two minutes.
until_it_prints() {
  local deadline=$((SECONDS + 120))
  until [[ $("${@:2}" 2>/dev/null) == *"$1"* ]]; do
    ((SECONDS < deadline)) || { echo "gave up waiting for $1 from: ${*:2}" >&2; return 1; }
    sleep 0.1
  done
}

# Runs pipeline.toml in the background, and sets url to its server's.
start_pipeline() {
  "$GRAPHTIDE" run pipeline.toml "$@" 2>graphtide.log &
  await_server
}

await_server() {
  until_it_prints http:// cat graphtide.log
  url=$(grep -o 'http://[^/]*' graphtide.log | tail -n 1)
  until_it_prints ok api /healthz
}

# At a terminal, leaves the pipeline running to be looked at.
linger() {
  if [[ -t 0 && -t 1 ]]; then
    say "The dashboard is at $url/ and the files are in $work"
    read -rp "Press Enter to stop. "
  fi
}
