use warstep_engine::rts::{Fog, Watchers};
use warstep_engine::{Rng, Vec2, num};

#[test]
fn fog_is_the_union_of_discs_and_remembers_what_was_seen() {
    let (size, mut rng) = ([301, 90], Rng::new(1));
    let (mut fog, mut watchers) = (Fog::new(size), Watchers::new(size));
    let mut ever = Vec::new();
    for _ in 0..6 {
        let eyes = Vec::from_iter(
            (0..8).map(|_| ([rng.between(0, 301), rng.between(0, 90)], rng.between(1, 17))),
        );
        eyes.iter()
            .for_each(|&(cell, tiles)| watchers.add(Vec2::cell_centre(cell), num(2 * tiles)));
        fog.reveal(&mut watchers);
        ever.extend(eyes.iter().copied());
        for [x, y] in (0..90).flat_map(|y| (0..301).map(move |x| [x, y])) {
            let sees = |&(eye, r): &([i32; 2], i32)| {
                (x / 2 - eye[0] / 2).pow(2) + (y / 2 - eye[1] / 2).pow(2) <= r * (r + 1)
            };
            assert_eq!(fog.visible.has([x, y]), eyes.iter().any(sees), "{x}, {y}");
            assert_eq!(fog.explored.has([x, y]), ever.iter().any(sees), "{x}, {y}");
        }
    }
    assert!(!fog.explored.has([-1, 5]) && !fog.explored.has([5, 9000]));
}
