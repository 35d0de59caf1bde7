use warstep_engine::rts::{Grid, Mark, Stance, Step};
use warstep_engine::{Num, Rng, Vec2, Workers, num, ratio};

fn place(rng: &mut Rng, side: i32) -> Vec2 {
    Vec2::from_bits(rng.between(0, side << 10) << 6, rng.between(0, side << 10) << 6)
}

fn crowd(rng: &mut Rng, count: usize, side: i32) -> Vec<Mark> {
    let stances =
        [Stance::Ghost, Stance::Yielding, Stance::Firm, Stance::Moving, Stance::Squeezing];
    let mark = |_| {
        let [step, want] = [(); 2]
            .map(|()| Step { x: rng.between(-250, 250) as i16, y: rng.between(-250, 250) as i16 });
        let (radius, class) = (rng.num_between(ratio(1, 4), ratio(3, 4)), rng.below(16) as u8);
        Mark {
            position: place(rng, side),
            radius,
            class,
            step,
            want,
            stance: *rng.pick(&stances).unwrap(),
        }
    };
    (0..count).map(mark).collect()
}

#[test]
fn searches_find_what_a_scan_of_every_unit_does() {
    for (seed, (count, side)) in (0..).zip([(0, 9), (40, 300), (900, 200), (3000, 45)]) {
        let (mut rng, mut grid) = (Rng::new(seed), Grid::new([side as u32; 2]));
        let marks = crowd(&mut rng, count, side);
        grid.rebuild(&Workers::default(), marks.clone());
        for _ in 0..400 {
            let (centre, range, classes) =
                (place(&mut rng, side), num(rng.between(1, 16)), rng.next_u32() as u16);
            let wanted =
                marks.iter().enumerate().filter(|(_, mark)| classes >> mark.class & 1 == 1);
            let inside = wanted.filter(|(_, mark)| mark.position.is_within(range, centre));
            let mut found =
                Vec::from_iter(grid.within(centre, range, classes).map(|found| found.index));
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(inside.clone().map(|(index, _)| index)));
            let least = inside.map(|(_, mark)| mark.position.distance(centre)).min();
            match grid.nearest(centre, Num::ZERO..range, classes) {
                Some(found) => {
                    assert_eq!(centre + found.offset, marks[found.index].position);
                    assert!(found.offset.length() <= least.unwrap_or(range) + ratio(1, 4));
                }
                None => assert_eq!(least, None),
            }
        }
    }
}

#[test]
fn steering_gives_the_same_bits_for_any_threads_and_simd() {
    for (count, side) in [(17, 2), (3000, 12), (40_000, 190)] {
        let marks = crowd(&mut Rng::new(4), count, side);
        let steps = |workers: Workers| {
            let mut grid = Grid::new([side as u32; 2]);
            grid.rebuild(&workers, marks.clone());
            grid.steer(&workers);
            Vec::from_iter((0..count).map(|index| grid.step(index)))
        };
        let expected = steps(Workers::default());
        assert!(
            expected.iter().zip(&marks).filter(|(step, mark)| **step != mark.want).count()
                > count / 2
        );
        assert_eq!(steps(Workers::default().without_simd()), expected);
        for threads in [2, 3, 8] {
            assert_eq!(steps(Workers::with_threads(threads).unwrap()), expected);
        }
    }
}
