//! The persistence of votes.

use super::*;

fn poll_votes(membership: &mut Membership) -> Vec<PaxosMessage> {
    let outputs = std::iter::from_fn(|| membership.poll_output());
    Vec::from_iter(outputs.filter_map(|output| match output {
        MembershipOutput::Send(_, Message::Paxos(_, message)) => Some(*message),
        _ => None,
    }))
}

fn send_prepare(membership: &mut Membership, round: u32) -> Vec<PaxosMessage> {
    let message = PaxosMessage::Prepare(Ballot { round, proposer: 0 }, PrepareRequest::default());
    membership.handle_paxos(Instant::now(), Seat(0), message, 0, |_| None);
    poll_votes(membership)
}

fn create_membership(restored: Option<VoterState>) -> Membership {
    let config = MembershipConfig::new(1, (0..3).map(Seat).collect(), 0);
    Membership::new(Instant::now(), Some(Seat(1)), config, restored, SecretRng::new(&[]))
}

#[test]
fn a_vote_is_sent_only_once_it_is_persisted() {
    let mut membership = create_membership(None);
    assert!(send_prepare(&mut membership, 5).is_empty());
    assert!(matches!(send_prepare(&mut membership, 5)[..], [PaxosMessage::Busy(_)]));
    let version = membership.get_voter_state().0;
    membership.handle_persisted(version - 1);
    assert!(poll_votes(&mut membership).is_empty());
    membership.handle_persisted(version);
    assert!(matches!(poll_votes(&mut membership)[..], [PaxosMessage::Promise { .. }]));
}

#[test]
fn a_promise_outlives_a_restart_and_a_visit_to_a_fork() {
    let mut first = create_membership(None);
    send_prepare(&mut first, 5);
    let mut membership = create_membership(Some(first.get_voter_state().1.clone()));
    let original = membership.get_config().clone();
    let fork = membership.create_solo_fork(Seat(1), &original.lineage, 0);
    membership.adopt_config(Instant::now(), fork);
    membership.adopt_config(Instant::now(), original);
    membership.handle_persisted(u64::MAX);
    assert!(matches!(
        send_prepare(&mut membership, 4)[..],
        [PaxosMessage::Nack(Ballot { round: 5, .. })]
    ));
}
