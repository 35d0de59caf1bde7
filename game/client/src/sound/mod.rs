//! The game's sounds, and the speaker that plays them.

#[cfg(any(feature = "sound", not(target_os = "linux")))]
mod device;
#[cfg(any(feature = "sound", not(target_os = "linux"), test))]
mod synth;

use std::collections::HashMap;
use std::time::{Duration, Instant};

#[cfg(any(feature = "sound", not(target_os = "linux")))]
use device::Device;

/// A build with no sound has no device.
#[cfg(not(any(feature = "sound", not(target_os = "linux"))))]
enum Device {}

#[cfg(not(any(feature = "sound", not(target_os = "linux"))))]
impl Device {
    fn open() -> Result<Self, String> {
        Err("This build has no sound: it needs the `sound` feature.".to_owned())
    }

    fn play(&mut self, _: Sound, _: [f32; 2]) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sound {
    Select,
    Order,
    Charge,
    Place,
    Queue,
    Refuse,
    Ready,
    Alert,
    Chat,
    Rifle,
    Rocket,
    Cannon,
    Blast,
    Collapse,
    Victory,
    Defeat,
}

/// A sound does not start again sooner than this, so that a great battle is no louder than a small one.
const LEAST_GAP: Duration = Duration::from_millis(70);

pub struct Speaker {
    device: Result<Device, String>,
    started: HashMap<Sound, Instant>,
    /// From 0 to 1.
    pub volume: f32,
}

impl Speaker {
    /// The system's default output.
    pub fn open() -> Self {
        Self { device: Device::open(), ..Self::silent() }
    }

    pub fn silent() -> Self {
        Self { device: Err("Sound is off.".to_owned()), started: HashMap::new(), volume: 1.0 }
    }

    /// Why nothing can be heard.
    pub fn problem(&self) -> Option<&str> {
        self.device.as_ref().err().map(String::as_str)
    }

    pub fn play(&mut self, sound: Sound) {
        self.play_from(sound, 1.0, 0.0);
    }

    /// Plays a sound from somewhere between the left (-1) and the right (1).
    pub fn play_from(&mut self, sound: Sound, loudness: f32, side: f32) {
        let Ok(device) = &mut self.device else { return };
        if self.started.get(&sound).is_none_or(|started| started.elapsed() >= LEAST_GAP) {
            self.started.insert(sound, Instant::now());
            let gain = loudness * self.volume * self.volume;
            device.play(sound, [1.0 - side, 1.0 + side].map(|ear| gain * ear.clamp(0.0, 1.0)));
        }
    }
}
