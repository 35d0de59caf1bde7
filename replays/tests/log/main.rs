//! The match log, through its public API.

mod compact;
mod corruption;
mod crashes;
mod diff;
mod files;
mod identity;
mod modules;
mod peers;
mod playback;
mod recorded;
mod seek;
mod size;
mod test_game;
