//! Playing on from the moment that a replay shows.

use std::sync::mpsc::{Receiver, TryRecvError};

use eframe::egui::{Button, Context, RichText, Ui};
use warstep_engine::Seat;
use warstep_net::{Match, MatchConfig, PeerConfig};
use warstep_replays::{EXTENSION, Error, Log, ReplayOptions, RulesChoice};

use super::{Deck, Viewer};
use crate::app::Screen;
use crate::shell::Shell;
use crate::stage::Stage;
use crate::widgets::{self, primary, wide};

pub struct TakeOver {
    seat: Seat,
    uses_current_rules: bool,
    /// The position that is being written, and whether friends are to join it.
    position: Option<(Receiver<Result<Log, Error>>, bool)>,
}

impl TakeOver {
    pub fn new(seat: Seat) -> Self {
        Self { seat, uses_current_rules: false, position: None }
    }

    /// The choices. It gives whether the player has gone back.
    fn ask(&mut self, ui: &mut Ui, deck: &Deck, stage: &Stage) -> bool {
        let field = &stage.field;
        let is_in = |seat: Seat| !field.view().seats[seat.index()].defeated;
        ui.label(format!("Play on from {} as:", deck.clock(deck.status.tick)));
        for seat in deck.header.setup.seats().filter(|&seat| is_in(seat)) {
            let name = RichText::new(widgets::plain(field.name(seat))).color(field.colour(seat));
            ui.radio_value(&mut self.seat, seat, name);
        }
        if deck.can_convert {
            ui.checkbox(&mut self.uses_current_rules, "Under the current rules");
        }
        ui.add_space(8.0);
        ui.add_enabled_ui(
            self.position.is_none() && is_in(self.seat) && !deck.status.seeking,
            |ui| {
                for (button, hosted) in
                    [(primary("Against bots"), false), (Button::new("Host it for friends"), true)]
                {
                    if wide(ui, button) {
                        self.position = Some((deck.playback.position(), hosted));
                    }
                }
            },
        );
        wide(ui, Button::new("Back to the replay"))
    }

    /// Starts the match, once the position is there.
    fn start(&mut self, shell: &mut Shell, deck: &Deck) -> Option<Screen> {
        let (position, hosted) = self.position.take()?;
        let log = match position.try_recv() {
            Err(TryRecvError::Empty) => {
                self.position = Some((position, hosted));
                return None;
            }
            received => {
                shell.attempt(received.map_err(|_| "the replay cannot be played this far"))?
            }
        };
        let path = shell.home.path().join("position").with_extension(EXTENSION);
        let write = |log: Log| {
            warstep_replays::save(&path, true, |file| Ok(file.write_all(&log.to_bytes()?)?))
        };
        shell.attempt(log.and_then(write))?;
        let settings = MatchConfig::new(deck.header.setup.clone());
        let rules = if self.uses_current_rules { RulesChoice::Current } else { deck.rules.clone() };
        let replay = ReplayOptions { rules, ..ReplayOptions::default() };
        let options =
            PeerConfig { resume: Some(path), replay, seat: Some(self.seat), ..shell.options() };
        if hosted {
            shell.host(settings, options)
        } else {
            shell.enter(Match::solo(settings, options))
        }
    }
}

impl Viewer {
    pub(super) fn show_take_over(
        &mut self,
        ctx: &Context,
        shell: &mut Shell,
        stage: &Stage,
    ) -> Option<Screen> {
        let (take_over, mut back) = (self.take_over.as_mut()?, false);
        let dismissed = widgets::dialog(ctx, "Play on", 320.0, |ui| {
            back = take_over.ask(ui, &self.deck, stage)
        });
        let next = take_over.start(shell, &self.deck);
        if back || dismissed {
            self.take_over = None;
        }
        next
    }
}
