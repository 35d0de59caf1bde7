//! The list of recorded matches and saved games.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use eframe::egui::{Align, Button, Context, Label, Layout, RichText, ScrollArea, Ui, vec2};
use warstep_replays::{Listing, RulesChoice, Summary};
use warstep_skirmish::Skirmish;

use super::Menu;
use crate::app::Screen;
use crate::history::verdict;
use crate::shell::Shell;
use crate::theme;
use crate::viewer::Viewer;
use crate::widgets::{self, plain};

const ROW: f32 = 28.0;
const COLUMNS: [(&str, f32); 5] = [
    ("Played (UTC)", 130.0),
    ("Map", 130.0),
    ("Players", 270.0),
    ("Length", 60.0),
    ("Result", 190.0),
];

/// A file, and why no rules can play it, if none can.
type Entry = (Listing, Option<String>);

pub struct Library {
    loading: Receiver<Vec<Entry>>,
    listings: Option<Vec<Entry>>,
    filter: String,
}

impl Library {
    pub fn open(ctx: &Context, shell: &Shell) -> Screen {
        let ((sender, loading), directory, ctx) =
            (mpsc::channel(), shell.home.clone(), ctx.clone());
        std::thread::spawn(move || {
            let entries = directory.list_replays::<Skirmish>().into_iter().map(|listing| {
                let header = listing.summary.as_ref().ok().map(|summary| &summary.header);
                let error = header.and_then(|header| {
                    RulesChoice::Recorded.select_for_header::<Skirmish>(header).err()
                });
                (listing, error.map(|error| error.to_string()))
            });
            _ = sender.send(entries.collect());
            ctx.request_repaint();
        });
        Screen::Library(Self { loading, listings: None, filter: String::new() })
    }

    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) -> Option<Screen> {
        self.listings = self.listings.take().or_else(|| self.loading.try_recv().ok());
        let dropped =
            ui.input(|input| input.raw.dropped_files.first().map(|it| it.path().to_owned()));
        let mut next = dropped.and_then(|path| Viewer::enter(shell, &path));
        widgets::sheet(ui, "library", 1000.0, |ui| {
            ui.horizontal(|ui| {
                widgets::heading(ui, "Replays and saves");
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    ui.add(
                        widgets::line(&mut self.filter, "Find a player or a map")
                            .desired_width(220.0),
                    );
                });
            });
            row(ui, COLUMNS.map(|(title, _)| RichText::new(title).small().weak()), |_| ());
            next = next.take().or(self.table(ui, shell));
            ui.separator();
            ui.horizontal(|ui| {
                if ui.add(Button::new("Back").min_size(vec2(150.0, 34.0))).clicked() {
                    next = Some(Menu::open());
                }
                let folder = format!(
                    "Drop a replay on the window, or put it in {}",
                    shell.home.replays().display()
                );
                ui.add(Label::new(RichText::new(folder).small().weak()).truncate());
            });
        });
        next
    }

    fn table(&self, ui: &mut Ui, shell: &mut Shell) -> Option<Screen> {
        let wanted = self.filter.trim().to_lowercase();
        let matches = |(listing, _): &&Entry| {
            wanted.is_empty()
                || cells(listing).iter().any(|cell| cell.to_lowercase().contains(&wanted))
        };
        let shown = Vec::from_iter(self.listings.iter().flatten().filter(matches));
        let mut next = None;
        let list =
            ScrollArea::vertical().max_height(420.0).min_scrolled_height(420.0).auto_shrink(false);
        list.show_rows(ui, ROW, shown.len(), |ui, rows| {
            if shown.is_empty() {
                ui.weak(match &self.listings {
                    None => "Reading…",
                    Some(all) if all.is_empty() => "Every match that you play is recorded here.",
                    Some(_) => "No replay matches that.",
                });
            }
            for entry @ (listing, _) in &shown[rows] {
                row(ui, cells(listing).map(RichText::new), |ui| {
                    next = next.take().or(buttons(ui, shell, entry));
                });
            }
        });
        next
    }
}

fn row(ui: &mut Ui, cells: [RichText; 5], end: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.set_height(ROW);
        for (text, (_, width)) in cells.into_iter().zip(COLUMNS) {
            ui.horizontal(|ui| {
                ui.set_width(width);
                ui.add(Label::new(text).truncate());
            });
        }
        end(ui);
    });
}

fn is_save(summary: &Summary) -> bool {
    summary.turns > 0 && summary.first_turn == summary.turns
}

fn cells(listing: &Listing) -> [String; 5] {
    let summary = match &listing.summary {
        Ok(summary) => summary,
        Err(error) => {
            let name = listing.path.file_name().map(Path::new).unwrap_or(&listing.path).display();
            return [
                name.to_string(),
                String::new(),
                error.to_string(),
                String::new(),
                "Unreadable".into(),
            ]
            .map(|it| plain(&it));
        }
    };
    let setup = &summary.header.setup;
    let names = Vec::from_iter(setup.players.iter().map(|player| player.name.as_str()));
    let result = match summary.end.as_ref().and_then(|end| end.outcome) {
        _ if summary.corruption.is_some() => "Corrupt".to_owned(),
        Some(outcome) => verdict(&setup.players, outcome),
        None if is_save(summary) => "Saved game".to_owned(),
        None => "Unfinished".to_owned(),
    };
    let played = summary.header.started_utc().replace('T', "  ").chars().take(17).collect();
    let map = setup.options.get("map").unwrap_or(&summary.header.game).clone();
    [played, map, names.join(", "), widgets::clock(summary.duration()), result].map(|it| plain(&it))
}

fn buttons(ui: &mut Ui, shell: &mut Shell, (listing, rules_error): &Entry) -> Option<Screen> {
    let summary = listing.summary.as_ref().ok()?;
    if let Some(error) = rules_error {
        ui.colored_label(theme::BAD, "Cannot be played").on_hover_text(plain(error));
        return None;
    }
    let is_over = summary.end.as_ref().is_some_and(|end| end.outcome.is_some());
    let watch = ui.add_enabled(!is_save(summary), Button::new("Watch")).clicked();
    let play_on = !is_over && ui.button("Play on").clicked();
    let mut viewer = if watch || play_on {
        shell.attempt(Viewer::open(shell, &listing.path))?
    } else {
        return None;
    };
    if play_on {
        viewer.offer_the_end();
    }
    Some(Screen::Viewer(Box::new(viewer)))
}
