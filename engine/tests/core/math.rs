use std::f64::consts::TAU;

use warstep_engine::{Angle, Id, Ids, Num, Rng, Seat, Vec2, num, ratio, state};

#[test]
fn trigonometry_keeps_its_stated_bounds_at_every_angle() {
    for angle in (0..=u16::MAX).map(Angle) {
        let radians = f64::from(angle.0) / 65536.0 * TAU;
        assert!((angle.sin().to_num::<f64>() - radians.sin()).abs() <= 2.0 / 65536.0, "{angle:?}");
        assert!((angle.cos().to_num::<f64>() - radians.cos()).abs() <= 2.0 / 65536.0, "{angle:?}");
        let vector =
            Vec2::new(Num::from_num(radians.cos() * 900.0), Num::from_num(radians.sin() * 900.0));
        assert!(((Angle::of(vector) - angle).0 as i16).abs() <= 3, "{angle:?}");
    }
    assert_eq!(Angle(65_000).towards(Angle(1000), Angle(600)), Angle(64));
}

#[test]
fn arithmetic_saturates_instead_of_wrapping_or_panicking() {
    let (most, least) = (Vec2::new(Num::MAX, Num::MAX), Vec2::new(Num::MIN, Num::MIN));
    assert_eq!((most + most, least - most, -least, most * 2), (most, least, most, most));
    assert_eq!((least.length(), least.dot(least), Num::MIN / -1), (Num::MAX, Num::MAX, Num::MAX));
    assert_eq!(Vec2::whole(3, -4).with_length(num(10)), Vec2::whole(6, -8));
    assert_eq!(Vec2::ZERO.with_length(num(10)), Vec2::ZERO);
    assert_eq!((num(9).sqrt(), num(-9).sqrt(), ratio(-1, 2).to_num::<i32>()), (num(3), num(0), -1));
}

#[test]
fn a_restored_generator_goes_on_as_the_original_does() {
    let mut rng = Rng::new(3);
    rng.next_u64();
    let mut restored: Rng = state::from_bytes(&state::to_bytes(&rng)).unwrap();
    let draws: Vec<i32> = (0..600).map(|_| rng.between(-3, 3)).collect();
    assert!(draws.iter().all(|&draw| draw == restored.between(-3, 3)));
    assert!(
        (-3..3).all(|value| (60..140).contains(&draws.iter().filter(|&&it| it == value).count()))
    );
}

#[test]
fn a_list_of_ids_takes_about_a_byte_each_and_cannot_overflow() {
    let ids: Ids = (0..50).rev().map(|serial| Id::new(Seat(7), 1000 + serial * 3)).collect();
    let bytes = rmp_serde::to_vec(&ids).unwrap();
    assert_eq!(bytes.len(), 3 + 5 + 49);
    assert_eq!(rmp_serde::from_slice::<Ids>(&bytes).unwrap(), ids);
    assert!(rmp_serde::from_slice::<Ids>(&rmp_serde::to_vec(&[u32::MAX, 1]).unwrap()).is_err());
}
