//! The fingerprint of a state's layout.

use std::collections::BTreeSet;

use warstep_engine::state::compute_layout_fingerprint;
use warstep_engine::{Num, State, World};

/// The fingerprint of a world, inside a list, with the component `Unit` as the items define it.
macro_rules! compute_fingerprint {
    ($($item:item)*) => {{
        $(#[derive(Clone, Debug, State)] $item)*
        compute_layout_fingerprint::<Vec<World<(Unit,)>>>()
    }};
}

#[test]
fn every_change_of_a_nested_field_changes_the_fingerprint() {
    let original = compute_fingerprint!(
        struct Unit {
            health: u16,
            shield: u16,
        }
    );
    assert_eq!(
        original,
        compute_fingerprint!(
            struct Unit {
                health: u16,
                shield: u16,
            }
        )
    );
    let fingerprints = [
        original,
        compute_fingerprint!(
            struct Unit {
                shield: u16,
                health: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: u16,
                shield: u16,
                mana: u8,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: i16,
                shield: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: Num,
                shield: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: Option<u16>,
                shield: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: [u8; 2],
                shield: u16,
            }
        ),
        compute_fingerprint!(
            struct Unit {
                health: [u8; 3],
                shield: u16,
            }
        ),
        compute_fingerprint!(
            enum Unit {
                Idle,
                Moving,
            }
        ),
        compute_fingerprint!(
            enum Unit {
                Moving,
                Idle,
            }
        ),
        compute_fingerprint!(
            struct Unit(Ore, Gold);
            struct Ore(u8);
            struct Gold(u8);
        ),
        compute_fingerprint!(
            struct Unit(Gold, Ore);
            struct Ore(u8);
            struct Gold(u8);
        ),
        compute_fingerprint!(
            struct Unit {
                passengers: Vec<Unit>,
            }
        ),
    ];
    assert_eq!(BTreeSet::from(fingerprints).len(), fingerprints.len());
}

/// Stored headers hold fingerprints, so the same types must always give the same one.
#[test]
fn the_fingerprint_of_the_engines_own_types_is_stable() {
    use warstep_engine::{Id, Outcome, Rng, Vec2};
    let actual =
        compute_layout_fingerprint::<(Rng, Vec2, Option<Outcome>, World<(Num, [Id; 2])>)>();
    assert_eq!(format!("{actual:016x}"), "a49b158b84c5f1b5");
}
