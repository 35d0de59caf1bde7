//! Peers and strangers that break the rules.

use std::collections::BTreeSet;

use bytes::Bytes;
use warstep_engine::Rng;

use super::*;
use crate::sync::WireInput;
use crate::wire::{
    self, EpochTag, Heartbeat, InputBatch, MembershipRequest, Message, RemovalReason, Secret,
};
use crate::{Invite, limits};

fn encode_inputs(first_turn: u32, input: Bytes) -> Bytes {
    wire::encode(&Message::Inputs {
        epoch_tag: EpochTag::default(),
        admission_epoch: 0,
        batch: InputBatch { first_turn, inputs: vec![input] },
    })
}

/// Sends `bytes`, and waits until the receiver has read them.
#[track_caller]
fn deliver_message<G: Game>(
    cluster: &mut Cluster<G>,
    sender: usize,
    receiver: usize,
    bytes: &[u8],
) {
    cluster.capture_messages();
    assert!(cluster.inject_message(sender, receiver, bytes));
    cluster.wait_until(seconds(1), |cluster| {
        cluster.list_messages(receiver).iter().any(|message| message == bytes)
    });
}

#[test]
fn a_seat_that_breaks_the_protocol_is_removed_with_the_reason() {
    let chat = WireInput::Chat("a".repeat(limits::CHAT_CHARS + 1));
    let cases = [
        (Bytes::from_static(b"\xc1nonsense"), 1, RemovalReason::Malformed),
        (
            [&encode_inputs(50, Bytes::new())[..], b"more"].concat().into(),
            1,
            RemovalReason::Malformed,
        ),
        (encode_inputs(50, Bytes::from_static(b"\x93no inputs")), 1, RemovalReason::Malformed),
        (encode_inputs(50, wire::encode(&chat)), 1, RemovalReason::Malformed),
        (
            encode_inputs(50, vec![0; limits::TURN_INPUT_BYTES + 1].into()),
            1,
            RemovalReason::Oversized,
        ),
        (encode_inputs(u32::MAX, Bytes::new()), 1, RemovalReason::FarFuture),
        (wire::encode(&Message::Unfollow), 20_000, RemovalReason::RateLimitExceeded),
    ];
    for ((bytes, times, cause), culprit) in cases.into_iter().zip([0, 2].into_iter().cycle()) {
        let mut cluster = start_tally(3, Pace::Classic, create_link(20, 0.0));
        for time in 0..times {
            assert!(cluster.inject_message(culprit, 1, &bytes) || time > 0);
            cluster.run_for(Duration::from_micros(if time % 10 == 0 { 500 } else { 0 }));
        }
        let is_told = |event: &Event| event.to_string().contains(&cause.to_string());
        cluster.wait_until(seconds(8), |cluster| cluster.iter_events(2 - culprit).any(is_told));
        cluster.wait_until(seconds(3), |cluster| cluster.get_failure(culprit).is_some());
        cluster.assert_healthy();
        assert_eq!(cluster.list_seat_events(1), [(culprit as u8, Presence::Left)]);
    }
}

#[test]
fn random_packets_disturb_nothing() {
    let (mut cluster, mut rng) = (start_tally(2, Pace::Classic, create_link(20, 0.0)), Rng::new(1));
    for _ in 0..3000 {
        let mut bytes = Vec::from_iter((0..rng.below(1400)).map(|_| rng.next_u32() as u8));
        // Half of them begin as a QUIC handshake does.
        if let Some(header) = bytes.first_chunk_mut().filter(|_| rng.chance(1, 2)) {
            *header = [0xc0, 0, 0, 0, 1, 8];
        }
        let now = cluster.get_clock(0);
        cluster.get_peer_mut(0).handle_datagram(
            now,
            ([10, 9, 9, rng.next_u32() as u8], 9).into(),
            None,
            &bytes,
        );
        cluster.run_for(ms(1));
    }
    cluster.assert_healthy();
    assert_eq!((cluster.list_seat_events(0), cluster.get_max_stall(0)), (vec![], Duration::ZERO));
}

#[test]
fn a_spectator_gets_no_seat_and_gives_no_command() {
    let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
    cluster.add_host(create_config(2, Pace::Classic), None).unwrap();
    let Status { invite, watch_invite, .. } = cluster.get_status(0);
    let spectator = cluster.add_guest(&watch_invite.unwrap());
    cluster.run_for(seconds(2));
    assert!(!cluster.get_status(0).lobby.unwrap().seats[1].taken);
    let guest = cluster.add_guest(&invite.unwrap());
    cluster.wait_until(seconds(4), |cluster| cluster.get_status(spectator).turn > 2);

    cluster.give_command(spectator, 1, 0);
    let command = wire::encode(&WireInput::Command(warstep_engine::EncodedCommand::encode(
        &Numbered(2, Vec::new()),
    )));
    let lineage = cluster.get_session(0).unwrap().get_membership().get_config().lineage.clone();
    let requests = vec![
        MembershipRequest::Remove(Seat(1), RemovalReason::RateLimitExceeded),
        MembershipRequest::Admit { instance: 0 },
    ];
    let forged = [
        encode_inputs(12, command.clone()),
        wire::encode(&Message::Forwarded(Seat(1), encode_inputs(13, command.clone()))),
        wire::encode(&Message::Forward(Seat(1), encode_inputs(14, command))),
        wire::encode(&Message::Heartbeat(Heartbeat { lineage, requests, ..Heartbeat::default() })),
    ];
    forged.iter().for_each(|bytes| deliver_message(&mut cluster, spectator, 0, bytes));
    cluster.assert_healthy();
    assert_eq!(
        (cluster.get_committed_commands(0), cluster.get_committed_commands(guest)),
        (vec![vec![]; 2], vec![vec![]; 2])
    );
    assert_eq!(
        (cluster.list_undelivered(spectator), cluster.list_seat_events(0)),
        (vec![1], vec![])
    );

    assert_eq!(cluster.get_status(0).spectators.len(), 1);
    assert!(cluster.inject_message(spectator, 0, &vec![0; limits::VISITOR_MESSAGE_BYTES + 1]));
    cluster.wait_until(seconds(1), |cluster| cluster.get_status(0).spectators.is_empty());
}

#[test]
fn a_wrong_or_late_invite_is_refused_with_the_reason() {
    let mut cluster = start_tally(2, Pace::Classic, create_link(20, 0.0));
    let invite = cluster.get_status(0).invite.unwrap();
    let other_key = cluster.get_peer_mut(1).get_id();
    for (invite, reason) in [
        (Invite { secret: Secret([1; 16]), ..invite.clone() }, "not one of this match"),
        (Invite { peer: other_key, ..invite.clone() }, "another match is at"),
        (
            Invite { addresses: vec![([10, 9, 9, 9], 9).into()], ..invite.clone() },
            "no answer from 10.9.9.9:9",
        ),
        (invite, "has begun"),
    ] {
        let stranger = cluster.add_guest(&invite);
        cluster.wait_until(seconds(10), |cluster| {
            cluster.get_failure(stranger).is_some_and(|it| it.contains(reason))
        });
    }
    cluster.assert_healthy();
    assert_eq!(cluster.get_max_stall(0), Duration::ZERO);
}

#[test]
fn another_version_is_refused_with_both_named() {
    let ours = crate::PROTOCOL_VERSION;
    for (protocol, game, rules, reason) in [
        (99, "tally", 1, format!("protocol version {ours}, and you have version 99")),
        (ours, "chess", 1, r#"of "tally", and you have "chess""#.into()),
    ] {
        let mut cluster = create_cluster::<Tally>(1, create_link(20, 0.0));
        cluster.add_host(create_config(3, Pace::Classic), None).unwrap();
        let guest = cluster.add_guest(&cluster.get_status(0).invite.unwrap());
        cluster.run_for(seconds(1));
        let hello = Message::Hello { protocol, game: game.into(), rules, payload: Bytes::new() };
        deliver_message(&mut cluster, guest, 0, &wire::encode(&hello));
        cluster.wait_until(seconds(1), |cluster| {
            cluster.get_failure(guest).is_some_and(|it| it.contains(&reason))
        });
    }
}

/// A seat may do harm to its match, but not to the processes of the others.
#[test]
fn changed_copies_of_real_messages_cause_no_panic() {
    let mut delivered_count = 0;
    for seed in 0..60 {
        let (mut cluster, mut rng) =
            (create_cluster::<Tally>(seed, create_link(10, 0.0)), Rng::new(seed));
        cluster.capture_messages();
        cluster.start_match(create_config(3, Pace::ALL[seed as usize % 3]), None, |_| {}).unwrap();
        cluster.corrupt_state(1, 3);
        cluster.run_for(seconds(2));
        cluster.nodes[1].stopped_until = cluster.now + ms(1500);
        let mut injected = BTreeSet::new();
        for _ in 0..400 {
            cluster.run_for(ms(10));
            let mut messages = cluster.list_messages(rng.below(3) as usize);
            messages.retain(|message| message.get(2) != Some(&b'b') || rng.chance(1, 10));
            let Some(original) = rng.pick(&messages) else { continue };
            let (mut bytes, index) = (original.to_vec(), rng.below(original.len() as u32) as usize);
            let extremes: [&[u8]; 4] =
                [&[0], &[0x7f], &[0xce, 0xff, 0xff, 0xff, 0xff], &[rng.below(20) as u8]];
            bytes.splice(index..=index, rng.pick(&extremes).unwrap().iter().copied());
            if Message::from_bytes(&bytes.clone().into()).is_some() && bytes != *original {
                cluster.inject_message(2, rng.below(2) as usize, &bytes);
                injected.insert(bytes);
            }
        }
        delivered_count += (0..2)
            .flat_map(|node| cluster.list_messages(node))
            .filter(|message| injected.contains(&message[..]))
            .count();
        (0..3).for_each(|node| drop(cluster.get_status(node)));
    }
    assert!(delivered_count > 1000, "only {delivered_count} changed messages were read");
}
