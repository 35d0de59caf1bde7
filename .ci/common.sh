# What the scripts of the full check share. Source it from the root of the repository.

TARGET=${CARGO_TARGET_DIR:-$PWD/target}
SCRATCH=$(mktemp -d)
export WARSTEP_HOME=$SCRATCH/home
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$SCRATCH"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

install_packages() {
  dpkg -s "$@" &>/dev/null && return
  local sudo=
  ((EUID == 0)) || sudo=sudo
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq --no-install-recommends "$@"
}

# create_outside_crate DIRECTORY, with a manifest on standard input that names `../warstep`. It
# takes the workspace's lock file and profile, so that what the workspace has built serves it too.
create_outside_crate() {
  mkdir -p "$1"
  sed "s|\.\./warstep/|$PWD/|" >"$1/Cargo.toml"
  sed -n '/^\[profile\.dev\]/,$p' Cargo.toml | grep -v skirmish >>"$1/Cargo.toml"
  cp Cargo.lock "$1"
}

build_outside_crate() {
  cargo build -q --manifest-path "$1/Cargo.toml" --target-dir "$TARGET"
}

# Creates Beacons in a directory, as docs/tutorial.md describes.
create_tutorial_crate() {
  sed -n '/^```toml$/,/^```$/{/```/d;p}' docs/tutorial.md | create_outside_crate "$1"
  cp -r game/tutorial/src game/tutorial/outside/src "$1"
}

# play_pair "HOST COMMAND" "JOIN COMMAND": two processes play over loopback, and must end alike
# with no desync on the way. It leaves host.wsr and guest.wsr in $SCRATCH.
play_pair() {
  install_packages jq
  local shared="--json --listen 127.0.0.1:0 --force --record" host invite= result
  : >"$SCRATCH/host.json"
  timeout 600 $1 --players 2 $shared "$SCRATCH/host.wsr" >"$SCRATCH/host.json" &
  host=$!
  while [ -z "$invite" ]; do
    kill -0 $host || fail "the host gave no invite"
    sleep 0.1
    invite=$(jq -r 'select(.event == "invite").invite' "$SCRATCH/host.json")
  done
  timeout 600 $2 "$invite" $shared "$SCRATCH/guest.wsr" >"$SCRATCH/guest.json"
  wait $host
  local story='select(.event == "desync" or .event == "result") | del(.replay)'
  result=$(jq -c "$story" "$SCRATCH"/{host,guest}.json | uniq)
  jq -es 'length == 1 and .[0].commands > 0' <<<"$result" >/dev/null || fail "they differ: $result"
  echo "both processes end with $result"
}
