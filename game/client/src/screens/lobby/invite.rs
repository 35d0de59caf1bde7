//! The lobby's invites, and how far they reach.

use eframe::egui::{Response, RichText, Ui};
use warstep_net::Action;

use super::Form;
use crate::{theme, widgets};

/// Whether the player has just pressed Enter in a line, or left it after changing it.
fn is_settled(line: &Response) -> bool {
    let was_left = line.lost_focus();
    let is_edited = line.ctx.data_mut(|data| {
        let is_edited = data.get_temp_mut_or_default::<bool>(line.id.with("edited"));
        *is_edited |= line.changed();
        was_left && std::mem::take(is_edited)
    });
    is_edited || widgets::entered(line)
}

impl Form<'_> {
    pub(super) fn invite(&mut self, ui: &mut Ui) {
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            if let Some(invite) = self.status.invite.as_ref().map(ToString::to_string) {
                let line = ui.add(widgets::line(&mut invite.as_str(), "").desired_width(380.0));
                line.accessible_name("Invite");
                widgets::copier(ui, "Copy invite", &invite);
            }
            if let Some(invite) = &self.status.watch_invite {
                widgets::copier(ui, "Copy watch invite", invite);
            }
        });
        if self.lobby.is_host {
            self.reach(ui);
        }
    }

    fn reach(&mut self, ui: &mut Ui) {
        let (colour, words) = match self.status.lan_only {
            true => (
                theme::ACCENT,
                "This invite reaches only your own network. For the internet, give a public address \
                 whose UDP port leads here, or a TURN server.",
            ),
            false => (theme::GOOD, "This invite can be used from other networks."),
        };
        ui.label(RichText::new(words).small().color(colour));
        let preferences = &mut self.shell.preferences;
        ui.horizontal(|ui| {
            let address =
                widgets::line(&mut preferences.public_address, "Public address: HOST[:PORT]");
            if is_settled(&ui.add(address.desired_width(260.0))) {
                self.actions.push(Action::Advertise(widgets::filled(&preferences.public_address)));
            }
            let server = widgets::line(
                &mut preferences.turn_server,
                "TURN server: turn:USER:PASSWORD@HOST[:PORT]",
            );
            if is_settled(&ui.add(server.desired_width(f32::INFINITY))) {
                self.actions.push(Action::UseTurn(widgets::filled(&preferences.turn_server)));
            }
        });
    }
}
