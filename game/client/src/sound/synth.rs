//! Makes each sound from tones and filtered noise.

use std::f32::consts::TAU;

use warstep_engine::Rng;

use super::Sound;

/// Samples in a second.
pub const RATE: u32 = 44_100;

pub fn samples(sound: Sound) -> Vec<f32> {
    let mix = Mix::default();
    let mix = match sound {
        Sound::Select => mix.tone(0.0, 0.07, [880.0, 1100.0], 0.16),
        Sound::Order => mix.notes(&[587.0, 784.0], 0.05, 0.09, 0.2),
        Sound::Charge => mix.notes(&[392.0, 392.0, 523.0], 0.045, 0.09, 0.22),
        Sound::Place => mix.tone(0.0, 0.2, [190.0, 90.0], 0.4).noise(0.1, [2500.0, 500.0], 0.3),
        Sound::Queue => mix.tone(0.0, 0.06, [660.0, 660.0], 0.2).noise(0.02, [6000.0; 2], 0.1),
        Sound::Refuse => mix.notes(&[185.0, 147.0], 0.1, 0.15, 0.32),
        Sound::Ready => mix.notes(&[523.0, 659.0, 784.0], 0.07, 0.25, 0.13),
        Sound::Alert => mix.notes(&[880.0, 622.0, 880.0, 622.0], 0.14, 0.2, 0.24),
        Sound::Chat => mix.notes(&[1319.0, 1568.0], 0.06, 0.18, 0.1),
        Sound::Rifle => {
            mix.noise(0.08, [6000.0, 1200.0], 0.16).tone(0.0, 0.04, [420.0, 160.0], 0.06)
        }
        Sound::Rocket => mix.noise(0.35, [700.0, 3800.0], 0.22),
        Sound::Cannon => mix.noise(0.3, [2600.0, 200.0], 0.36).tone(0.0, 0.25, [130.0, 45.0], 0.28),
        Sound::Blast => mix.noise(0.7, [1800.0, 90.0], 0.55).tone(0.0, 0.45, [90.0, 35.0], 0.28),
        Sound::Collapse => mix.noise(1.8, [1300.0, 50.0], 0.8).tone(0.0, 1.1, [70.0, 28.0], 0.35),
        Sound::Victory => mix.notes(&[392.0, 523.0, 659.0, 784.0, 1047.0], 0.15, 1.1, 0.17),
        Sound::Defeat => mix.notes(&[392.0, 349.0, 311.0, 196.0], 0.3, 1.2, 0.2),
    };
    mix.0
}

#[derive(Default)]
struct Mix(Vec<f32>);

impl Mix {
    /// Adds a voice that starts sharply and dies away. It is given its pitch, which slides.
    fn add(
        mut self,
        start: f32,
        seconds: f32,
        hertz: [f32; 2],
        mut voice: impl FnMut(f32) -> f32,
    ) -> Self {
        let [first, count] = [start, seconds].map(|time| (time * RATE as f32) as usize);
        self.0.resize(self.0.len().max(first + count), 0.0);
        for (index, sample) in self.0[first..first + count].iter_mut().enumerate() {
            let along = index as f32 / count as f32;
            let envelope = (index as f32 / 100.0).min(1.0) * (1.0 - along).powi(3);
            let pitch = hertz[0] * (hertz[1] / hertz[0]).powf(along);
            *sample += envelope * voice(TAU * pitch / RATE as f32);
        }
        self
    }

    fn tone(self, start: f32, seconds: f32, hertz: [f32; 2], gain: f32) -> Self {
        let mut phase = 0.0_f32;
        self.add(start, seconds, hertz, |step| {
            phase = (phase + step) % TAU;
            gain * (phase.sin() + 0.3 * (2.0 * phase).sin() + 0.15 * (3.0 * phase).sin())
        })
    }

    fn notes(self, hertz: &[f32], apart: f32, seconds: f32, gain: f32) -> Self {
        let notes = hertz.iter().enumerate();
        notes.fold(self, |mix, (index, &note)| {
            mix.tone(index as f32 * apart, seconds, [note; 2], gain)
        })
    }

    /// Noise with what lies above `hertz` filtered out.
    fn noise(self, seconds: f32, hertz: [f32; 2], gain: f32) -> Self {
        let (mut rng, mut level) = (Rng::new(1), 0.0);
        self.add(0.0, seconds, hertz, |step| {
            let white = rng.next_u32() as i32 as f32 / i32::MAX as f32;
            level += (white - level) * (1.0 - (-step).exp());
            gain * 1.5 * level
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Sound::*;

    #[test]
    fn every_sound_is_heard_and_neither_clips_nor_clicks() {
        let calls =
            [Select, Order, Charge, Place, Queue, Refuse, Ready, Alert, Chat, Victory, Defeat];
        for sound in calls.into_iter().chain([Rifle, Rocket, Cannon, Blast, Collapse]) {
            let samples = super::samples(sound);
            let peak = samples.iter().fold(0.0_f32, |peak, sample| peak.max(sample.abs()));
            assert!((0.05..1.0).contains(&peak), "{sound:?} peaks at {peak}");
            assert!(samples[0].abs() + samples[samples.len() - 1].abs() < 1e-3, "{sound:?}");
        }
    }
}
