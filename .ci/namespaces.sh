# Shared by `lan` and `nat`: machines as network namespaces, and matches between them.
#
# The script runs again inside new network, mount and process namespaces, so no packet can reach a
# real network, and nothing outlives it.

if [ -z "${WARSTEP_ISOLATED:-}" ]; then
    if [ -z "${WARSTEP:-}" ]; then
        cargo build -p warstep --no-default-features
        WARSTEP=${CARGO_TARGET_DIR:-target}/debug/warstep
    fi
    WARSTEP=$(realpath "$WARSTEP") WARSTEP_ISOLATED=1 \
        exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mount -t tmpfs tmpfs /run
ip link set lo up

# machine NAME
machine() {
    ip netns add "$1"
    ip -n "$1" link set lo up
}

# plug NAME INTERFACE ADDRESS: joins a machine to the switch, which is in this namespace.
plug() {
    ip link show switch >/dev/null 2>&1 || ip link add switch up type bridge
    ip link add "to-$1" up master switch type veth peer name "$2" netns "$1"
    case $3 in
        *:*) ip -n "$1" address add "$3" dev "$2" nodad ;;
        *) ip -n "$1" address add "$3" dev "$2" ;;
    esac
    ip -n "$1" link set "$2" up
}

# peer MACHINE ARGUMENTS...: starts a headless peer, whose events go to $work/MACHINE.json.
peers=()
peer() {
    local name=$1
    shift
    WARSTEP_HOME=$work/$name timeout 100 ip netns exec "$name" "$WARSTEP" "$@" --headless --json \
        >"$work/$name.json" &
    peers+=($!)
}

# invite_of MACHINE
invite_of() {
    for _ in $(seq 200); do
        grep -o '"invite":"[^"]*' "$work/$1.json" 2>/dev/null | cut -d'"' -f4 | grep . && return
        sleep 0.1
    done
    echo "$1 printed no invite" >&2
    return 1
}

# finish TITLE TURNS MACHINE...: every peer ends well, at that turn, with one checksum.
finish() {
    local title=$1 turns=$2 name
    shift 2
    for pid in "${peers[@]}"; do wait "$pid"; done
    peers=()
    for name; do
        tail -n 1 "$work/$name.json" | grep "\"turns\":$turns," | grep -o '"checksum":"[^"]*'
    done | uniq -c | grep -q "^ *$# " || {
        echo "$title: the peers did not end alike" >&2
        tail -n 1 "$work"/*.json >&2
        return 1
    }
    echo "$title: $# peers agree after $turns turns"
}

# routes MACHINE EXPECTED...: how it last reached each of the other seats.
routes() {
    local name=$1 found
    shift
    found=$(grep '"event":"links"' "$work/$name.json" | tail -n 1 | grep -o '"route":"[a-z]*' | cut -d'"' -f4 | xargs)
    [ "$found" = "$*" ] || {
        echo "$name reaches the others by '$found', not by '$*'" >&2
        return 1
    }
}
