#!/usr/bin/env bash
# Plays a match against a bot in a real window: menu, lobby, mine, build, train, attack, result,
# replay. The game stays paused while the script clicks, so a slow machine gives the bot no lead.

# shellcheck source=.ci/window/lib.sh
source "$(dirname "$0")/lib.sh"

# play COMMAND...: lets the game run until a wait is over.
play() {
    press F9
    miss Paused
    "$@"
    press F9
    see Paused
}

select_workers() {
    drag $((200 * scale)) $((20 * scale + 30)) $((1100 * scale)) $((520 * scale))
    see 'Selected Worker'
}

screen 1
launch ada 0

step menu
click 'Your name.*'
write Ada
shot menu
click 'Play against bots'

step lobby
see 'Map preview'
see 'Seat 2: Easy bot'
click 'Colour of seat 2.*'
click Yellow
see 'Colour of seat 2: Yellow'
shot solo-lobby
click Start
see 'Your Base'
press F9
see Paused
press equal
play see 'Speed 150%'
press equal
play see 'Speed 200%'

step mine
select_workers
press s
play see 'Idle worker: 6'
locate 'Your Base'
base_x=$x base_y=$y
read -r x y _ < <(things 'Ore field' | sort -n)
click_at "$x" "$y" 3
play reach Ore $(($(number Ore) + 15))
see 'Idle worker: 0'

step build
ore=$(number Ore)
click Barracks
point $((base_x + 170 * scale)) $((base_y + 60 * scale))
shot placing
click_at $((base_x + 170 * scale)) $((base_y + 60 * scale))
# The game is paused, so the command has not run: this is the window's own answer.
see 'Planned Barracks'
see "Ore $((ore - 150))"
play see 'Your Barracks'

step train
click 'Your Barracks'
press t t
await "two troopers in the queue" counts 2 'Queued Trooper'
shot training
play see 'Whole army: 2'

step attack
press F2
press ctrl+1
see 'Group 1: 2'
press a
click 'Start 2'
play see 'Your forces are under attack'
press space
play see 'Whole army: [01]'
shot attack

step result
click Menu
shot match-menu
click Resign
click 'Yes, resign'
see Defeat
see 'Easy bot 2 won after .*'
reach 'Mined, Ada:' 100
see 'Made, Ada: 3'
reach 'Lost, Ada:' 1
shot result

step replay
click 'Watch replay'
see 'Base of Ada'
click Pause
locate Timeline
drag "$x" "$y" $((width - 2)) "$y"
see 'Easy bot 2 won'
click Losses
see 'Trooper lost by Ada [12]'
click Builds
click '[0-9:]+ +Barracks'
see 'Barracks of Ada'
shot replay
click Back
see 'Ada, Easy bot 2'
shot library
"$warstep" replay verify --json "$work"/ada/replays/*.wsr | grep -q '"complete":true' ||
    fail "the replay does not verify"
step passed
