//! Keeps in contact with the other peers: dials them, and sends heartbeats and addresses.

use std::time::Duration;

use warstep_engine::{Game, Seat};
use web_time::Instant;

use super::network_view::NetworkView;
use super::role::Role;
use crate::mesh::{Mesh, MeshCommand};
use crate::outputs::Outputs;
use crate::replication::Follower;
use crate::seat_set::SeatSet;
use crate::timeouts::TIMEOUTS;
use crate::wire::{
    CloseCode, Heartbeat, MatchDescriptor, MatchInfo, MembershipConfig, Message, PeerId,
};

/// A removed seat is dialled with this pause, as it cannot find a member that has moved.
const REMOVED_DIAL_PAUSE: Duration = Duration::from_secs(3);

/// A seat's peer dials the members, and a follower without a source dials every seat. A spectator
/// with a source needs nobody else.
pub fn dial_peers<G: Game>(
    network: NetworkView<'_>,
    role: &Role<G>,
    local_seat: Option<Seat>,
    members: SeatSet,
    outputs: &mut Outputs<G>,
) {
    let source = role.get_follower().map(Follower::get_source);
    for seat in
        network.get_peers().get_remote_seats().iter().filter(|_| role.get_termination().is_none())
    {
        let Some(peer) = network.get_peers().get_peer(seat) else { continue };
        if source == Some(None) || (members.contains(seat) && local_seat.is_some()) {
            outputs.push_command(MeshCommand::Dial(peer, Duration::ZERO));
        } else if local_seat.is_some() {
            outputs.push_command(MeshCommand::Dial(peer, REMOVED_DIAL_PAUSE));
        } else if source != Some(Some(peer))
            && network.get_backlog(peer).is_some()
            && role.get_follower().is_some_and(|follower| follower.get_no_source_time().is_none())
        {
            outputs.push_command(MeshCommand::Close(peer));
        }
    }
}

/// Sends `heartbeat` to each peer that gets no input messages, and to every seat when it says more
/// than those do. Returns the time of the next one.
pub fn send_heartbeats<G: Game>(
    now: Instant,
    network: NetworkView<'_>,
    role: &Role<G>,
    heartbeat: &Heartbeat,
    outputs: &mut Outputs<G>,
) -> Instant {
    let (peers, playing) = (network.get_peers(), role.get_playing());
    let is_quiet = heartbeat.requests.is_empty() && !heartbeat.needs_turns && !heartbeat.is_loading;
    let is_redundant = |seat| {
        playing.is_some_and(|playing| playing.get_member().has_sent_inputs(seat))
            && network
                .get_heartbeat(seat)
                .is_none_or(|remote| !remote.needs_turns && remote.lineage == heartbeat.lineage)
    };
    let seats = peers.get_remote_seats().filter(|seat| !(is_quiet && is_redundant(seat)));
    let spectators =
        network.iter_heartbeats().map(|(peer, _)| peer).filter(|&peer| peers.is_spectator(peer));
    for peer in seats.iter().filter_map(|seat| peers.get_peer(seat)).chain(spectators) {
        let stream_serial = playing.and_then(|playing| playing.get_source().get_serial(peer));
        outputs.push_command(MeshCommand::SendToPeer(
            peer,
            Message::Heartbeat(Heartbeat { stream_serial, ..heartbeat.clone() }),
        ));
    }
    now + TIMEOUTS.heartbeat_interval / if is_quiet { 1 } else { 2 }
}

pub fn send_directory<G: Game>(mesh: &Mesh, seats: SeatSet, outputs: &mut Outputs<G>) {
    for peer in seats.iter().filter_map(|seat| mesh.get_peers().get_peer(seat)) {
        outputs.send_urgent(peer, Message::Directory(mesh.get_directory()));
    }
}

/// Tells a seat's peer or a spectator that the match is on, and rejects any other while it runs.
/// A spectator is told no addresses.
pub fn send_welcome<G: Game>(
    mesh: &Mesh,
    peer: PeerId,
    info: &MatchInfo,
    config: &MembershipConfig,
    is_running: bool,
    outputs: &mut Outputs<G>,
) {
    let (seat, mut directory) = (mesh.get_peers().get_seat(peer), mesh.get_directory());
    if seat.is_some() || mesh.get_peers().is_spectator(peer) {
        directory
            .iter_mut()
            .flatten()
            .filter(|_| seat.is_none())
            .for_each(|contact| contact.addresses.clear());
        let descriptor = MatchDescriptor {
            info: info.clone(),
            seat,
            directory,
            membership: config.clone_without_decision(),
        };
        outputs.send_urgent(peer, Message::Welcome(Box::new(descriptor)));
    } else if is_running {
        outputs.push_command(MeshCommand::Reject(peer, CloseCode::MatchStarted.into()));
    }
}
