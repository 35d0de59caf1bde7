//! The rules of the skirmish, played out on staged positions and in whole matches.

mod bots;
mod commands;
mod crowds;
mod determinism;
mod economy;
mod fighting;
mod files;
mod scenarios;
mod stage;
