#!/usr/bin/env bash
# Two real windows host and join through the lobby on loopback, play, chat and pause. The guest is
# killed and takes its seat back from the menu. Both replays must end in the same checksum.

# shellcheck source=.ci/window/lib.sh
source "$(dirname "$0")/lib.sh"

name_is() {
    click 'Your name.*'
    write "$1"
}

checksum() {
    "$warstep" replay verify --json "$work/$1"/replays/*.wsr |
        grep '"complete":true' | grep -oE '"checksum":"[0-9a-f]+"' | tail -n 1
}

screen 2

step host
launch host 0
name_is Ada
click 'Host a match'
click 'Copy invite'

step join
launch guest 1
name_is '<b>Bo</b>'
click 'Join a match'
see Connect
press ctrl+v
see 'Invite: warstep:.*'
shot join
click Connect
see Ada
click 'Say something.*'
write 'good luck'
press Return
use host
see '<b>Bo</b>: good luck'
see 'Not ready'
lacks Start || fail "the host can start before the guest is ready"
use guest
click 'I am ready'
shot guest-lobby
use host
see Ready
shot host-lobby
click Start

step play
see 'Your Base'
use guest
click 'Your Base'
press w
see 'Queued Worker'
miss 'Queued Worker'
see 'Supply 7/15'
press Return
see 'To all'
write 'one moment'
press Return
press F9
use host
see '<b>Bo</b>: one moment'
see Paused
press F3
see '[0-9]+ ms'
shot network
click Resume
use guest
miss Paused

step rejoin
kill -9 "${pids[guest]}"
wait "${pids[guest]}" 2>/dev/null || true
use host
see 'has lost contact'
launch guest 1
click 'Rejoin your match'
see 'Your Base'
miss Rejoining
see 'Supply 7/15'

step result
click Menu
click Resign
click 'Yes, resign'
see Defeat
use host
see Victory
see 'Ada won after .*'
shot victory
agree() { [[ -n $(checksum host) && $(checksum host) == "$(checksum guest)" ]]; }
await "two whole replays with one checksum" agree
step passed
