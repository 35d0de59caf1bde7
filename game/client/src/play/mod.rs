//! One peer's way through a match: connecting, the lobby, the battle and the result.

mod battle;
mod dialogs;
mod feed;
mod network;
mod result;

use std::time::Duration;

use battle::Battle;
use eframe::egui::{Button, Ui};
pub use feed::{Feed, presence_words};
use result::ResultScreen;
use warstep_net::{Action, Event, Loading, Match, Phase, Status};
use warstep_skirmish::Skirmish;

use crate::app::Screen;
use crate::screens::{LobbyScreen, Menu};
use crate::shell::Shell;
use crate::sound::Sound;
use crate::widgets;

/// How often a screen with no field looks for news from the network.
const POLL: Duration = Duration::from_millis(100);

pub struct Session {
    handle: Match<Skirmish>,
    feed: Feed,
    lobby: LobbyScreen,
    battle: Option<Battle>,
    result: Option<ResultScreen>,
}

/// What the parts of a session work with during one frame.
struct Link<'a> {
    handle: &'a Match<Skirmish>,
    status: &'a Status,
    shell: &'a mut Shell,
    feed: &'a mut Feed,
}

impl Link<'_> {
    fn is_solo(&self) -> bool {
        self.status.seat.is_some()
            && self.status.invite.is_none()
            && self.status.watch_invite.is_none()
    }
}

impl Session {
    pub fn new(handle: Match<Skirmish>) -> Self {
        let (feed, lobby) = Default::default();
        Self { handle, feed, lobby, battle: None, result: None }
    }

    pub fn has_field(&self) -> bool {
        self.battle.is_some()
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        let status = self.handle.status();
        self.take_events(ui, &status, shell);
        ui.request_repaint_after(POLL);
        let mut link = Link { handle: &self.handle, status: &status, shell, feed: &mut self.feed };
        if let Some(lobby) =
            status.lobby.as_ref().filter(|_| status.loading != Some(Loading::Prepare))
        {
            (self.battle, self.result) = (None, None);
            for action in self.lobby.show(ui, link.shell, &status, lobby, Some(link.feed)) {
                match action {
                    Action::Quit => return Some(Menu::open()),
                    action => self.handle.act(action),
                }
            }
            return None;
        }
        if let (None, Some(setup), Some(frame)) = (&self.battle, &status.setup, self.handle.frame())
        {
            match link.shell.attempt(Battle::new(ui, setup, &frame)) {
                Some(battle) => self.battle = Some(battle),
                None => return Some(Menu::open()),
            }
        }
        let next = self.battle.as_mut().and_then(|battle| battle.show(ui, &mut link));
        next.or_else(|| match &status.phase {
            Phase::Over(summary) => {
                let result =
                    self.result.get_or_insert_with(|| ResultScreen::new(ui, &mut link, summary));
                result.show(ui, &mut link, summary)
            }
            Phase::Failed(reason) => notice(ui, "The match cannot go on", reason),
            _ if self.battle.is_some() => None,
            _ if let Some(loading) = &status.loading => notice(ui, "Loading", &loading.to_string()),
            Phase::Connecting => notice(ui, "Connecting", "Waiting for the host…"),
            _ => notice(ui, "Joining", "Catching up with the match…"),
        })
    }

    fn take_events(&mut self, ui: &Ui, status: &Status, shell: &mut Shell) {
        let in_lobby = status.lobby.as_ref().map(|lobby| &lobby.settings.setup);
        let players = in_lobby.or(status.setup.as_deref()).map_or(&[][..], |setup| &setup.players);
        for event in self.handle.events() {
            self.feed.note(&event, players, ui.time());
            match (event, &mut self.battle) {
                (Event::Chat { .. }, _) => shell.speaker.play(Sound::Chat),
                (Event::Undelivered { commands }, Some(battle)) => {
                    battle.undelivered.extend(commands)
                }
                _ => {}
            }
        }
    }
}

/// A message with nothing to do but leave.
fn notice(ui: &Ui, title: &str, text: &str) -> Option<Screen> {
    let leave = widgets::sheet(ui, "notice", 440.0, |ui| {
        widgets::heading(ui, title);
        ui.label(widgets::plain(&widgets::capitalised(text)));
        ui.add_space(8.0);
        widgets::wide(ui, Button::new("Back to the menu"))
    });
    leave.then(Menu::open)
}
