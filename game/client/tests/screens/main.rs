//! Drives every screen with clicks and keys, over real matches and real files.

mod controls;
mod lab;
mod menus;
mod network;
mod replays;
mod window;
