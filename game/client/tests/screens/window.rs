//! A window with no display, and what a user can do to it.

use std::time::{Duration, Instant};

use eframe::egui::{Event, Key, Modifiers, Order, PointerButton, Pos2, Rect, Vec2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::NodeT;
use tempfile::TempDir;
use warstep_client::{App, Start};
use warstep_engine::{Input, Setup};
use warstep_net::{Match, MatchConfig, PeerConfig, Speed};
use warstep_replays::DataDirectory;
use warstep_skirmish::{Choices, Source};

pub const SIZE: Vec2 = vec2(1280.0, 720.0);

/// How long a match on a busy machine may take to show something.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Window {
    pub harness: Harness<'static>,
    pub folder: Option<TempDir>,
}

/// A home whose host listens on loopback alone.
pub fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let settings = "listen = \"127.0.0.1:0\"\nedge_scrolling = false\n";
    std::fs::write(folder.path().join("settings.toml"), settings).unwrap();
    folder
}

/// Two seats on the first map.
pub fn duel(bots: [Option<u8>; 2]) -> Setup {
    let mut setup = Setup::new(5, 2);
    setup.players.iter_mut().zip(bots).for_each(|(player, bot)| player.bot = bot);
    let map = Source::named_map("random", &setup);
    Choices { map, ..Choices::default() }.apply(&mut setup).unwrap();
    setup
}

impl Window {
    pub fn showing(show: impl FnMut(&mut eframe::egui::Ui) + 'static) -> Self {
        let builder = Harness::builder().with_size(SIZE).with_step_dt(1.0 / 60.0);
        Self { harness: builder.with_max_steps(2).build_ui(show), folder: None }
    }

    pub fn open(folder: TempDir, start: Start) -> Self {
        let mut app = App::new(DataDirectory::at(folder.path()), start).unwrap();
        Self { folder: Some(folder), ..Self::showing(move |ui| app.show(ui)) }
    }

    pub fn menu() -> Self {
        Self::open(folder(), Start::Menu)
    }

    /// A match against an easy bot, paused at its start.
    pub fn paused_match() -> Self {
        let folder = folder();
        let mut settings = MatchConfig::new(duel([None, Some(0)]));
        settings.speed = Speed::Percent(200);
        let options = PeerConfig {
            data_directory: Some(DataDirectory::at(folder.path())),
            ..PeerConfig::default()
        };
        let game = Match::solo(settings, options).unwrap();
        while game.frame().is_none() {
            std::thread::yield_now();
        }
        game.input(Input::Pause(true));
        game.input(Input::Speed(400));
        let mut window = Self::open(folder, Start::Match(game));
        window.see("Paused");
        window
    }

    pub fn home(&self) -> DataDirectory {
        DataDirectory::at(self.folder.as_ref().unwrap().path())
    }

    /// Closes the window, and opens another on the same home.
    pub fn reopen(self) -> Self {
        drop(self.harness);
        Self::open(self.folder.unwrap(), Start::Menu)
    }

    /// The name and the place of all that is shown and enabled.
    pub fn things(&self) -> Vec<(String, Rect)> {
        let nodes = self.harness.root().children_recursive().collect::<Vec<_>>();
        let things = nodes.iter().filter_map(|node| {
            let it = node.accesskit_node();
            let label = it.label().or(it.data().placeholder().map(str::to_owned));
            let name = Vec::from_iter(label.into_iter().chain(it.value())).join(": ");
            let is_part_of_text = it.role() == eframe::egui::Role::TextRun;
            (it.bounding_box().is_some() && !it.is_disabled() && !is_part_of_text)
                .then(|| (name, node.rect()))
        });
        things.collect()
    }

    /// Where each thing of a name is. A `*` in the pattern stands for any text.
    pub fn all(&self, pattern: &str) -> Vec<(String, Rect)> {
        let fits = |name: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name[start.len()..].ends_with(end),
            None => name == pattern,
        };
        self.things().into_iter().filter(|(name, _)| fits(name)).collect()
    }

    pub fn count(&self, pattern: &str) -> usize {
        self.all(pattern).len()
    }

    /// The first number in the name of a thing.
    #[track_caller]
    pub fn number(&mut self, pattern: &str) -> u32 {
        self.see(pattern);
        let name = self.all(pattern).remove(0).0;
        name.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok()).unwrap()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !holds(self) {
            let names = || Vec::from_iter(self.things().into_iter().map(|(name, _)| name));
            assert!(began.elapsed() < PATIENCE, "waited for {what} in {:?}", names());
            std::thread::sleep(Duration::from_millis(5));
            self.harness.step();
        }
    }

    /// Waits for a thing, and gives its centre once the layout has come to rest. Of several
    /// units, it is one that no panel covers.
    #[track_caller]
    pub fn see(&mut self, pattern: &str) -> Pos2 {
        let mut place = None;
        self.until(pattern, |window| {
            let before = window.all(pattern);
            window.harness.run_steps(if before.is_empty() { 0 } else { 3 });
            let places = Vec::from_iter(window.all(pattern).iter().map(|(_, rect)| rect.center()));
            let layer = |at: Pos2| window.harness.ctx.layer_id_at(at).map(|layer| layer.order);
            let uncovered =
                places.iter().find(|&&at| layer(at).is_none_or(|it| it == Order::Background));
            place = uncovered
                .or(places.first())
                .copied()
                .or(before.first().map(|(_, rect)| rect.center()));
            !before.is_empty()
        });
        place.unwrap()
    }

    #[track_caller]
    pub fn miss(&mut self, pattern: &str) {
        self.until(&format!("the end of {pattern}"), |window| window.count(pattern) == 0);
    }

    /// One frame with these events in it.
    pub fn frame(&mut self, events: impl IntoIterator<Item = Event>) {
        self.harness.input_mut().events.extend(events);
        self.harness.step();
    }

    pub fn hold(&mut self, modifiers: Modifiers) {
        self.frame([Event::ModifiersChanged(modifiers)]);
    }

    fn modifiers(&self) -> Modifiers {
        self.harness.ctx.input(|input| input.modifiers)
    }

    fn button(&self, pos: Pos2, button: PointerButton, pressed: bool) -> Event {
        Event::PointerButton { pos, button, pressed, modifiers: self.modifiers() }
    }

    /// A press and a release. The frame that has them is the last one drawn.
    pub fn click_at(&mut self, at: Pos2, button: PointerButton) {
        self.frame([Event::PointerMoved(at)]);
        self.frame([true, false].map(|pressed| self.button(at, button, pressed)));
    }

    #[track_caller]
    pub fn click(&mut self, pattern: &str) {
        let at = self.see(pattern);
        self.click_at(at, PointerButton::Primary);
    }

    pub fn drag(&mut self, from: Pos2, to: Pos2, button: PointerButton) {
        self.frame([Event::PointerMoved(from)]);
        self.frame([self.button(from, button, true)]);
        self.frame([Event::PointerMoved(to)]);
        self.frame([self.button(to, button, false)]);
    }

    pub fn press(&mut self, key: Key) {
        let modifiers = self.modifiers();
        self.frame([true, false].map(|pressed| Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers,
        }));
    }

    /// Types into a line, and presses Enter.
    #[track_caller]
    pub fn enter(&mut self, line: &str, text: &str) {
        self.click(line);
        self.frame([Event::Text(text.to_owned())]);
        self.press(Key::Enter);
    }

    /// Lets a paused match run until a thing shows.
    #[track_caller]
    pub fn play_until(&mut self, pattern: &str) {
        self.press(Key::F9);
        self.miss("Paused");
        self.see(pattern);
        self.press(Key::F9);
        self.see("Paused");
    }

    /// Checks that every button lies inside the window.
    #[track_caller]
    pub fn assert_fits(&mut self) {
        self.harness.run_steps(3);
        let screen = self.harness.ctx.content_rect().expand(0.5);
        let widgets = self.harness.ctx.interactive_rects_last_pass();
        assert!(widgets.len() > 2);
        assert_eq!(widgets.iter().find(|rect| !screen.contains_rect(**rect)), None, "in {screen}");
    }
}
