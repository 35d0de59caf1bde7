//! The lobby's map and pace.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use eframe::egui::{RichText, Ui};
use warstep_net::{Action, MatchConfig, Pace};
use warstep_skirmish::{DEFAULT_CONTENT, MAPS, Map};

use super::{Form, RIGHT};
use crate::field::Preview;
use crate::screens::setup;
use crate::theme;
use crate::widgets::{self, choice};

/// Each built-in map's name, and its line in the list.
static BUILT_IN: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| {
    let maps = MAPS.iter().filter_map(|&(name, text)| Some((name, title(&Map::parse(text).ok()?))));
    maps.collect()
});

fn title(map: &Map) -> String {
    format!("{} ({} seats)", widgets::plain(&map.name), map.starts.len())
}

fn about(pace: Pace) -> &'static str {
    match pace {
        Pace::Classic => "A short, steady delay that rides out poor links.",
        Pace::Quick => "The least delay that the link allows.",
        Pace::Rollback => "No delay. Wrong guesses are corrected.",
    }
}

impl Form<'_> {
    pub(super) fn map(&mut self, ui: &mut Ui, preview: &Preview, file: &mut String) {
        preview.show(ui, RIGHT, &Vec::from_iter(self.setup().players.iter().map(theme::colour_of)));
        ui.add_enabled_ui(self.can_arrange(), |ui| {
            self.choose_map(ui, &preview.map);
            if self.can_arrange() {
                self.choose_file(ui, file);
            }
            if self.setup().files.get("content").is_some_and(|text| text != DEFAULT_CONTENT) {
                ui.colored_label(theme::ACCENT, "The units are the host's own.");
            }
            self.choose_pace(ui);
        });
    }

    /// How many seats must stay, because people have the last of them.
    fn kept_seats(&self) -> usize {
        self.lobby.seats.iter().rposition(|seat| seat.taken).map_or(0, |last| last + 1)
    }

    fn choose_map(&mut self, ui: &mut Ui, map: &Map) {
        let built_in = BUILT_IN.iter().map(|(name, title)| (Some(*name), RichText::new(title)));
        let maps = built_in.chain([(None, RichText::new("A new random map"))]);
        let kept = self.kept_seats();
        match choice(ui, "Map", (RIGHT, title(map).into()), maps) {
            Some(Some(name)) => self.configure(|it| setup::set_named_map(it, name, kept)),
            Some(None) => self.configure(setup::generate_map),
            None => {}
        }
    }

    /// A file whose path is typed, or that is dropped on the window.
    fn choose_file(&mut self, ui: &mut Ui, file: &mut String) {
        let line =
            ui.add(widgets::line(file, "Path of a map or content file").desired_width(RIGHT));
        let line = line
            .accessible_name("Path of a map or content file")
            .on_hover_text("Press Enter to use it. You can also drop a file on the window.");
        let typed = widgets::filled(file).filter(|_| widgets::entered(&line));
        let typed = typed.map(|path| PathBuf::from(path.trim_matches(['"', '\''])));
        let dropped =
            ui.input(|input| input.raw.dropped_files.first().map(|it| Path::to_owned(it.path())));
        if let Some(path) = typed.or(dropped) {
            let kept = self.kept_seats();
            self.configure(|it| setup::use_file(it, &path, kept));
        }
    }

    fn choose_pace(&mut self, ui: &mut Ui) {
        let current = self.lobby.settings.pace();
        widgets::caption(ui, "Pace");
        ui.horizontal(|ui| {
            for pace in Pace::ALL {
                let button = ui.selectable_label(pace == current, widgets::capitalised(pace));
                if button.on_hover_text(about(pace)).clicked() {
                    let settings = MatchConfig::clone(&self.lobby.settings).with_pace(pace);
                    self.actions.push(Action::Configure(settings));
                }
            }
        });
        ui.label(RichText::new(about(current)).small().weak());
    }
}
