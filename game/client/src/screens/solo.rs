//! The lobby of a match against bots, which needs no network.

use std::sync::Arc;

use eframe::egui::Ui;
use warstep_engine::Seat;
use warstep_net::{Action, Lobby, LobbySeat, Match, MatchConfig, Status};

use super::{LobbyScreen, Menu, setup};
use crate::app::Screen;
use crate::shell::{Shell, fresh_seed};

pub struct Solo {
    settings: Arc<MatchConfig>,
    screen: LobbyScreen,
}

impl Solo {
    pub fn open(mut settings: MatchConfig) -> Screen {
        settings.setup.seed = fresh_seed();
        Screen::Solo(Box::new(Self {
            settings: Arc::new(settings),
            screen: LobbyScreen::default(),
        }))
    }

    /// The lobby for another match like one that is over, in which the player had `own`.
    pub fn again(mut settings: MatchConfig, own: Seat) -> Screen {
        for seat in settings.setup.seats() {
            let level = settings.setup.players[seat.index()].bot.unwrap_or(setup::NORMAL);
            setup::set_bot(&mut settings.setup, seat, (seat != own).then_some(level));
        }
        Self::open(settings)
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        let players = &self.settings.setup.players;
        let own = players.iter().position(|player| player.bot.is_none()).unwrap_or_default();
        let seat = |index| LobbySeat { taken: index == own, ready: true, ping_ms: None };
        let lobby = Lobby {
            seats: (0..players.len()).map(seat).collect(),
            settings: self.settings.clone(),
            is_host: true,
            can_start: true,
            resumed: false,
        };
        let status = Status { seat: Some(Seat(own as u8)), ..Status::default() };
        for action in self.screen.show(ui, shell, &status, &lobby, None) {
            let settings = Arc::make_mut(&mut self.settings);
            let players = &mut settings.setup.players;
            match action {
                Action::SetTeam(seat, team) => players[seat.index()].team = team,
                Action::SetColour(seat, colour) => players[seat.index()].colour = colour,
                Action::TakeSeat(seat) => players.swap(own, seat.index()),
                Action::Configure(changed) => *settings = changed,
                Action::Start => {
                    return shell.enter(Match::solo(settings.clone(), shell.options()));
                }
                Action::Quit => return Some(Menu::open()),
                _ => {}
            }
        }
        None
    }
}
