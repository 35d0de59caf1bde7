//! Pieces of interface that several screens use.

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use eframe::egui::{
    Align2, Area, Button, Color32, ComboBox, Context, FontId, Id, Key, Label, Modal, Pos2, Rect,
    Response, RichText, Role, Sense, Stroke, StrokeKind, TextBuffer, TextEdit, TextureId, Ui, Vec2,
    WidgetInfo, accesskit, vec2,
};
use warstep_engine::Player;
use warstep_net::limits;

use crate::keys::{Hotkey, Keys};
use crate::theme;

/// The time since the last frame, bounded so that a hidden window does not lurch.
pub fn frame_seconds(ctx: &Context) -> f32 {
    ctx.input(|input| input.stable_dt.min(0.25))
}

/// Minutes and seconds, after hours if there are any.
pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        s @ 3600.. => format!("{}:{:02}:{:02}", s / 3600, s / 60 % 60, s % 60),
        s => format!("{}:{:02}", s / 60, s % 60),
    }
}

/// A user's text as one line of bounded length, with nothing in it that steers the layout.
pub fn plain(text: &str) -> String {
    warstep_replays::sanitize_text(text, 2 * limits::CHAT_CHARS)
}

/// The text with a capital first letter.
pub fn capitalised(text: impl ToString) -> String {
    let text = text.to_string();
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Names a point of the screen for screen readers. It costs nothing while none listens.
pub fn name_spot(ui: &Ui, salt: impl Hash + Debug, at: Pos2, name: impl FnOnce() -> String) {
    ui.ctx().accesskit_node_builder(ui.scope_id().with(("spot", salt)), |node| {
        let (x, y) = (f64::from(at.x), f64::from(at.y));
        node.set_role(Role::Image);
        node.set_label(name());
        node.set_bounds(accesskit::Rect::new(x - 1.0, y - 1.0, x + 1.0, y + 1.0));
    });
}

/// A floating area held to a side or a corner of the window.
pub fn anchored(name: &str, align: Align2, offset: Vec2) -> Area {
    Area::new(Id::unique(name)).anchor(align, offset).fade_in(false).sense(Sense::CLICK)
}

/// A panel in the middle of the window.
pub fn sheet<T>(ctx: &Context, name: &str, width: f32, show: impl FnOnce(&mut Ui) -> T) -> T {
    let framed = |ui: &mut Ui| {
        let framed = theme::sheet().show(ui, |ui| {
            ui.set_width(width);
            show(ui)
        });
        framed.inner
    };
    anchored(name, Align2::CENTER_CENTER, Vec2::ZERO).show(ctx, framed).inner
}

/// A titled panel that holds all input. It gives `true` when Escape or a click outside dismisses it.
pub fn dialog(ctx: &Context, title: &str, width: f32, show: impl FnOnce(&mut Ui)) -> bool {
    let modal = Modal::new(Id::unique(title)).frame(theme::sheet());
    let response = modal.show(ctx, |ui| {
        ui.set_width(width);
        heading(ui, title);
        show(ui);
    });
    response.should_close()
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).heading().color(theme::ACCENT).extra_letter_spacing(1.0));
    ui.add_space(4.0);
}

/// The small title of a part of a screen.
pub fn caption(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(RichText::new(text.to_uppercase()).small().weak().extra_letter_spacing(1.5));
}

/// The button for what most people will want to do.
pub fn primary(text: &str) -> Button<'static> {
    let text = RichText::new(text).color(theme::SPARK);
    let fill = Color32::from_rgb(128, 88, 18);
    Button::new(text).fill(fill).stroke(Stroke::new(1.0, theme::ACCENT))
}

/// A button as wide as its column. It gives whether it was clicked.
pub fn wide(ui: &mut Ui, button: Button<'_>) -> bool {
    ui.add_sized([ui.available_width(), 34.0], button).clicked()
}

/// A line to type in.
pub fn line<'a>(text: &'a mut dyn TextBuffer, hint: &str) -> TextEdit<'a> {
    TextEdit::singleline(text)
        .hint_text(RichText::new(hint).color(theme::FAINT.gamma_multiply(0.75)))
        .margin(vec2(6.0, 4.0))
}

/// Whether the user has just pressed Enter in a line.
pub fn entered(line: &Response) -> bool {
    line.lost_focus() && line.ctx.input(|input| input.key_pressed(Key::Enter))
}

/// A drop-down list. It gives the option that was picked on this frame.
pub fn choice<T>(
    ui: &mut Ui,
    name: &str,
    (width, current): (f32, RichText),
    options: impl IntoIterator<Item = (T, RichText)>,
) -> Option<T> {
    let (mut picked, shown) = (None, current.text().to_owned());
    let list = ComboBox::from_id_salt(name).width(width).truncate().selected_text(current);
    ui.allocate_ui(vec2(width, ui.spacing().interact_size.y), |ui| {
        let list = list.show_ui(ui, |ui| {
            for (option, text) in options {
                if ui.selectable_label(text.text() == shown, text).clicked() {
                    picked = Some(option);
                }
            }
        });
        list.response.accessible_name(name);
    });
    picked
}

/// A player's colour and name, cut to `width`.
pub fn player(ui: &mut Ui, player: &Player, width: f32) {
    ui.horizontal(|ui| {
        ui.set_width(width);
        let (swatch, _) = ui.allocate_exact_size(Vec2::splat(11.0), Sense::hover());
        ui.painter().rect_filled(swatch, 2.0, theme::colour_of(player));
        ui.add(Label::new(plain(&player.name)).truncate());
    });
}

/// Fills `share` of a rectangle from the left.
pub fn meter(ui: &Ui, rect: Rect, share: f32, colour: Color32) {
    ui.painter().rect_filled(rect, 1.0, theme::NIGHT);
    let filled = rect.with_max_x(rect.min.x + rect.width() * share.clamp(0.0, 1.0));
    ui.painter().rect_filled(filled, 1.0, colour);
}

/// A square button with a picture.
pub struct Tile<'a> {
    pub picture: TextureId,
    /// Its name, for screen readers.
    pub name: &'a str,
    pub side: f32,
    /// Written under the picture.
    pub caption: Option<&'a str>,
    /// Written in the corner: its key, or a count.
    pub corner: Option<String>,
    /// A bar along the bottom: how full, and in what colour.
    pub meter: Option<(f32, Color32)>,
    pub lit: bool,
    pub dim: bool,
}

impl<'a> Tile<'a> {
    pub fn new(picture: TextureId, name: &'a str, side: f32) -> Self {
        Self {
            picture,
            name,
            side,
            caption: None,
            corner: None,
            meter: None,
            lit: false,
            dim: false,
        }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let (rect, response) = ui.allocate_exact_size(Vec2::splat(self.side), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, self.name));
        let fill = if response.hovered() { theme::EDGE } else { theme::RAISED };
        let lit = self.lit || response.is_pointer_button_down_on();
        let edge = Stroke::new(1.0, if lit { theme::ACCENT } else { theme::EDGE });
        let painter = ui.painter_at(rect);
        painter.rect(rect, 3.0, fill, edge, StrokeKind::Inside);

        let tint = Color32::WHITE.gamma_multiply(if self.dim { 0.4 } else { 1.0 });
        let (side, lift) = if self.caption.is_some() { (0.62, 6.0) } else { (0.84, 0.0) };
        let picture = Rect::from_center_size(rect.center() - vec2(0.0, lift), rect.size() * side);
        painter.image(self.picture, picture, theme::WHOLE, tint);
        if let Some(caption) = self.caption {
            let (at, font) = (rect.center_bottom() - vec2(0.0, 3.0), FontId::proportional(12.0));
            let colour = if self.dim { theme::FAINT } else { theme::TEXT };
            painter.text(at, Align2::CENTER_BOTTOM, caption, font, colour);
        }
        if let Some(corner) = self.corner {
            let (at, font) = (rect.min + vec2(4.0, 2.0), FontId::monospace(12.0));
            painter.text(at, Align2::LEFT_TOP, corner, font, theme::ACCENT);
        }
        if let Some((share, colour)) = self.meter {
            meter(ui, rect.shrink(3.0).with_min_y(rect.max.y - 6.0), share, colour);
        }
        response
    }
}

/// What was typed in a line, unless it is blank.
pub fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A button that copies something, and says for a moment that it has.
pub fn copier(ui: &mut Ui, label: &str, text: impl ToString) {
    const SAID: Duration = Duration::from_secs(2);
    let id = Id::unique(("copied", label));
    let copied_at = ui.data(|data| data.get_temp::<f64>(id));
    let is_fresh = copied_at.is_some_and(|then| ui.time() - then < SAID.as_secs_f64());
    if ui
        .add(Button::new(if is_fresh { "Copied" } else { label }).min_size(vec2(100.0, 0.0)))
        .clicked()
    {
        let now = ui.time();
        ui.copy_text(text.to_string());
        ui.data_mut(|data| data.insert_temp(id, now));
        ui.request_repaint_after(SAID);
    }
}

/// A button for a hotkey, with the key written on it. It gives whether it was clicked.
pub fn keyed(ui: &mut Ui, hotkey: Hotkey, keys: &Keys) -> bool {
    let key = RichText::new(keys.of(hotkey).name()).monospace().size(11.0).color(theme::ACCENT);
    let button = Button::new((hotkey.label(), key)).sense(Sense::CLICK);
    ui.add(button).accessible_name(hotkey.label()).clicked()
}

/// A number in even type, with a name that only a screen reader gives.
pub fn figure(ui: &mut Ui, name: &str, text: RichText) -> Response {
    let said = format!("{name} {}", text.text().trim());
    let response = ui.label(text.monospace());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &said));
    response
}
