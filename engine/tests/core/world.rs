use warstep_engine::{Id, Rng, Seat, State, Vec2, World, state};

#[derive(Clone, Debug, PartialEq, State)]
struct Body {
    position: Vec2,
}

#[derive(Clone, Debug, State)]
struct Route(Vec<u16>);

#[derive(Clone, Debug, State)]
enum Mood {
    Calm,
    Angry { at: Option<Id> },
}

type Units = World<(Body, Route, Mood)>;

/// One change, which depends on the order of iteration so that any slip in it shows.
fn churn(world: &mut Units, rng: &mut Rng) {
    let ids: Vec<Id> = world.query_mut::<&Id>().into_iter().copied().collect();
    let (body, seat) =
        (Body { position: Vec2::whole(rng.between(0, 99), 0) }, Seat(rng.below(3) as u8));
    match (rng.below(9), rng.pick(&ids).copied()) {
        (0 | 1, Some(id)) => assert!(world.despawn(id) && !world.despawn(id)),
        (2, Some(id)) => assert!(world.insert(id, Mood::Angry { at: ids.first().copied() })),
        (3, Some(id)) => _ = world.remove::<Route>(id),
        (4, Some(id)) => {
            let table = world.place(id).unwrap().table;
            let rows = world.tables().nth(table as usize).unwrap().len() as u32;
            world.reorder(&Default::default(), table, &Vec::from_iter((0..rows).rev()));
        }
        (5, _) => _ = world.spawn(seat, (body, Route(vec![7; rng.below(4) as usize]))),
        (6, _) => _ = world.spawn(seat, (Mood::Calm, body)),
        _ => _ = world.spawn(seat, (body,)),
    }
}

fn churned(mut world: Units, seed: u64, changes: u32) -> Units {
    let mut rng = Rng::new(seed);
    (0..changes).for_each(|_| churn(&mut world, &mut rng));
    world
}

#[test]
fn a_restored_world_goes_on_exactly_as_the_original_does() {
    for seed in 0..200 {
        let saved = churned(Units::default(), seed, seed as u32 % 60);
        let expected = churned(churned(Units::default(), seed, seed as u32 % 60), 1, 150);
        let mut rolled_back = churned(saved.clone(), seed + 1000, 80);
        rolled_back.copy_from(&saved);
        let loaded = state::from_bytes(&state::to_bytes(&saved)).unwrap();
        for world in [saved.clone(), rolled_back, loaded].map(|world| churned(world, 1, 150)) {
            assert_eq!(state::to_bytes(&world), state::to_bytes(&expected), "seed {seed}");
            for (&id, body) in &mut world.query::<(&Id, &Body)>() {
                assert_eq!(*world.get::<Body>(id).unwrap(), *body, "seed {seed}");
            }
        }
    }
}

#[test]
fn the_checksum_is_the_hash_of_the_bytes() {
    let world = churned(Units::default(), 5, 6000);
    assert_eq!(state::checksum(&world), twox_hash::XxHash3_64::oneshot(&state::to_bytes(&world)));
}

/// `docs/replay-format.md` specifies these bytes.
#[test]
fn a_world_is_encoded_as_its_serials_and_its_tables_by_column() {
    let mut world = Units::default();
    let despawned = world.spawn(Seat(0), (Mood::Calm,));
    world.despawn(despawned);
    for x in [5, 7] {
        world.spawn(Seat(1), (Route(vec![]), Body { position: Vec2::from_bits(x, x + 1) }));
    }
    let mut next_serials = [0; 16];
    next_serials[..2].copy_from_slice(&[1, 2]);
    let (table_count, empty_table, mask_and_row_count) = ([2], [0b1001, 0], [0b0111, 2]);
    let (ids, bodies, routes) = ([1 << 28, 1 << 28 | 1], [5, 6, 7, 8], [0, 0]);
    let words: [&[u32]; 7] =
        [&next_serials, &table_count, &empty_table, &mask_and_row_count, &ids, &bodies, &routes];
    let expected = Vec::from_iter(words.concat().into_iter().flat_map(u32::to_le_bytes));
    assert_eq!(state::to_bytes(&world), expected);
}

#[test]
fn a_diff_names_the_entity_the_field_and_both_values() {
    let mut ours = Units::default();
    let [first, second] =
        [1, 2].map(|x| ours.spawn(Seat(1), (Body { position: Vec2::whole(x, 0) },)));
    let mut theirs = ours.clone();
    theirs.get_mut::<Body>(second).unwrap().position = Vec2::whole(2, 5);
    let found = |theirs: &Units| {
        Vec::from_iter(state::differences(&ours, theirs, 9).iter().map(ToString::to_string))
    };
    assert_eq!(found(&theirs), ["entity 1:1, Body.position.y: 0 against 5"]);
    theirs.despawn(first);
    assert_eq!(found(&theirs)[0], "entity 1:0, exists: true against false");
    theirs.copy_from(&ours);
    theirs.reorder(&Default::default(), 0, &[1, 0]);
    assert_eq!(found(&theirs), [r#"order: "1:0" against "1:1""#]);
}

#[test]
fn damaged_bytes_give_an_error_or_a_world_that_works() {
    let bytes = state::to_bytes(&churned(Units::default(), 9, 60));
    let mut refused = 0;
    for at in 0..bytes.len() {
        assert!(state::from_bytes::<Units>(&bytes[..at]).is_err());
        for value in [0, 1, 0x7f, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] = value;
            match state::from_bytes::<Units>(&damaged) {
                Ok(world) => assert_eq!(state::to_bytes(&world.clone()), damaged),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100);
}

#[test]
#[should_panic(expected = "missing from World")]
fn a_component_that_a_snapshot_would_miss_is_refused() {
    Units::default().spawn(Seat(0), (0_u8,));
}
