# Drives real windows under Xvfb with real mouse and key events. A window says what it shows, and
# where, in the file that WARSTEP_PROBE names, so every step waits for a fact and never for a time.
#
# A script that sources this takes the path of the warstep binary. SHOTS=FOLDER keeps screenshots,
# SCALE=2 doubles the pixels, and PATIENCE is the seconds that one step may take.

set -euo pipefail

warstep=$(realpath "${1:?usage: $0 WARSTEP}")
scale=${SCALE:-1}
width=$((1280 * scale))
height=$((720 * scale))
patience=${PATIENCE:-180}
work=$(mktemp -d)
started=()
declare -A windows offsets pids

finish() {
    kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$work"
}
trap finish EXIT

# screen N: a display with room for N windows side by side.
screen() {
    mkfifo "$work/display"
    Xvfb -displayfd 3 -screen 0 "$((width * $1))x${height}x24" -nolisten tcp -noreset \
        3>"$work/display" 2>"$work/xvfb.log" &
    started+=($!)
    DISPLAY=:$(head -n 1 "$work/display")
    export DISPLAY WINIT_X11_SCALE_FACTOR=$scale
    unset WAYLAND_DISPLAY
}

fail() {
    echo "FAILED: $*" >&2
    echo "The window of $player shows:" >&2
    cut -d ' ' -f 3- "$work/$player.probe" | sort | uniq -c >&2 || true
    cat "$work/$player.log" >&2
    snap failure
    exit 1
}

# await WHAT COMMAND...: repeats a command until it succeeds.
await() {
    local deadline=$((SECONDS + patience))
    until "${@:2}"; do
        kill -0 "${pids[$player]}" 2>/dev/null || fail "the window closed while waiting for $1"
        ((SECONDS < deadline)) || fail "waited $patience s for $1"
        sleep 0.1
    done
}

# launch PLAYER PLACE ARGS...: opens a window at a place on the display, counted from 0. Each player
# has a home of its own, and hosts on loopback only.
launch() {
    player=$1
    mkdir -p "$work/$player"
    [[ -e $work/$player/settings.toml ]] ||
        printf 'listen = "127.0.0.1:0"\nedge_scrolling = false\n' >"$work/$player/settings.toml"
    : >"$work/$player.probe"
    WARSTEP_HOME=$work/$player WARSTEP_PROBE=$work/$player.probe \
        "$warstep" "${@:3}" >"$work/$player.log" 2>&1 &
    started+=($!)
    pids[$player]=$!
    offsets[$player]=$((width * $2))
    await "the first frame" shows 'Frame [0-9]+'
    windows[$player]=$(xdotool search --sync --all --onlyvisible --pid "${pids[$player]}" --name Warstep)
    xdotool windowmove --sync "${windows[$player]}" "${offsets[$player]}" 0
    use "$player"
}

# use PLAYER: what follows is done in that window.
use() {
    player=$1
    xdotool windowfocus --sync "${windows[$player]}"
}

# things PATTERN: the "X Y NAME" of all that the window shows under a name.
things() { grep -E "^-?[0-9]+ -?[0-9]+ ($1)\$" "$work/$player.probe"; }
shows() { things "$1" >/dev/null; }
lacks() { ! shows "$1"; }
counts() { (($(things "$2" | wc -l) == $1)); }
see() { await "\"$1\" to appear" shows "$1"; }
miss() { await "\"$1\" to go" lacks "$1"; }

# number NAME: the first number after a name, such as the 150 of "Ore 150".
number() { things "$1 [0-9].*" | sed -E "s/^[^ ]+ [^ ]+ $1 ([0-9]+).*/\1/;q"; }
is_at_least() { (($(number "$1") >= $2)); }
reach() { await "$1 to reach $2" is_at_least "$1" "$2"; }

# Waits until the window has drawn all that was done to it. A still window draws only when the
# pointer moves, so the pointer is shaken by a pixel.
shaken_until() {
    xdotool mousemove_relative 1 0 mousemove_relative -- -1 0
    is_at_least Frame "$1"
}
settle() { await "a new frame" shaken_until $(($(number Frame) + 3)); }

# point X Y: moves the pointer to a pixel of the window.
point() {
    xdotool mousemove $((offsets[$player] + $1)) "$2"
    settle
}

# locate PATTERN: sets x and y to where a thing is, once the layout has come to rest.
locate() {
    see "$1"
    point $((width / 2)) $((3 * scale))
    see "$1"
    read -r x y _ < <(things "$1")
}

# click PATTERN [BUTTON]
click() {
    locate "$1"
    click_at "$x" "$y" "${2:-1}"
}

click_at() {
    point "$1" "$2"
    xdotool click "${3:-1}"
    settle
}

drag() {
    point "$1" "$2"
    xdotool mousedown 1
    settle
    point "$3" "$4"
    xdotool mouseup 1
    settle
}

press() {
    xdotool key "$@"
    settle
}

write() {
    xdotool type -- "$1"
    settle
}

snap() {
    [[ -z ${SHOTS:-} ]] ||
        import -window root -crop "${width}x$height+${offsets[$player]}+0" +repage "$SHOTS/$1.png"
}

shot() {
    [[ -z ${SHOTS:-} ]] || settle
    snap "$1"
}

step() { echo "[$SECONDS s] $*"; }
