//! The system's sound output.

use std::collections::HashMap;
use std::num::NonZero;

use rodio::buffer::SamplesBuffer;
use rodio::{DeviceSinkBuilder, MixerDeviceSink};

use super::{Sound, synth};

const STEREO: NonZero<u16> = NonZero::new(2).unwrap();
const RATE: NonZero<u32> = NonZero::new(synth::RATE).unwrap();

pub struct Device {
    sink: MixerDeviceSink,
    made: HashMap<Sound, Vec<f32>>,
}

impl Device {
    pub fn open() -> Result<Self, String> {
        let mut sink = DeviceSinkBuilder::open_default_sink()
            .map_err(|error| format!("There is no sound: {error}"))?;
        sink.log_on_drop(false);
        Ok(Self { sink, made: HashMap::new() })
    }

    /// Plays a sound with a gain for each ear.
    pub fn play(&mut self, sound: Sound, gains: [f32; 2]) {
        let samples = self.made.entry(sound).or_insert_with(|| synth::samples(sound));
        let stereo: Vec<f32> =
            samples.iter().flat_map(|sample| gains.map(|gain| gain * sample)).collect();
        self.sink.mixer().add(SamplesBuffer::new(STEREO, RATE, stereo));
    }
}
