//! What comes from other peers.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use ring::digest::{SHA256, digest};
use warstep_arena::Arena;
use warstep_net::lab::{Lab, LabConfig, LinkConfig};
use warstep_net::{Invite, Match, MatchConfig, Pace, PeerConfig};

use crate::Target;

/// Parts the messages of one input. MessagePack gives this byte no meaning.
const BETWEEN: u8 = 0xc1;

/// One seat of a running match sends the other whatever it likes.
pub const MESSAGE: Target = Target {
    run: |input| {
        let Some((&order, messages)) = input.split_first() else { return };
        let (mut lab, from) = (lab(), usize::from(order % 2));
        for message in messages.split(|&byte| byte == BETWEEN).take(8) {
            lab.inject_message(from, 1 - from, message);
            lab.advance(Duration::from_millis(20));
        }
        // Now and then for long enough that timers run out.
        lab.advance(Duration::from_millis(if order >= 240 { 3000 } else { 100 }));
    },
    seeds: || {
        let mut lab = lab();
        lab.take_received_messages();
        for (loss_percent, seconds) in [(0.0, 1), (100.0, 3), (0.0, 5)] {
            lab.set_link(LinkConfig { loss_percent, ..LinkConfig::default() });
            lab.advance(Duration::from_secs(seconds));
        }
        let mut heard = lab.take_received_messages();
        heard.sort_by_key(|message| (message.get(..3).map(Vec::from), message.len()));
        heard.dedup_by_key(|message| (message.get(..3).map(Vec::from), message.len()));
        let from_each = |message: &Vec<u8>| [0, 1].map(|from| [&[from], &message[..]].concat());
        heard.iter().flat_map(from_each).collect()
    },
};

fn settings() -> MatchConfig {
    MatchConfig::new(warstep_arena::setup(1, 2)).with_pace(Pace::Rollback)
}

fn lab() -> Lab<Arena> {
    Lab::new(LabConfig::new(settings())).expect("the lab starts")
}

pub const INVITE: Target = Target {
    run: |input| {
        // As text, and as a body whose check is right.
        let checked = [input, &digest(&SHA256, input).as_ref()[..3]].concat();
        let forged = format!("warstep:{}", BASE64URL_NOPAD.encode(&checked));
        for text in [&*String::from_utf8_lossy(input), &forged] {
            let Ok(invite) = text.parse::<Invite>() else { continue };
            _ = (invite.addresses(), invite.is_lan_only());
            assert_eq!(invite.to_string().parse().ok(), Some(invite));
        }
    },
    seeds: || {
        let options = PeerConfig {
            listen: "127.0.0.1:0".parse().ok(),
            data_directory: None,
            ..PeerConfig::default()
        };
        let host = Match::<Arena>::host(settings(), options).unwrap();
        let invite = std::iter::repeat_with(|| host.status().invite.clone()).flatten().next();
        let text = invite.unwrap().to_string();
        let checked = BASE64URL_NOPAD.decode(&text.as_bytes()["warstep:".len()..]).unwrap();
        vec![text.into(), checked[..checked.len() - 3].into()]
    },
};
