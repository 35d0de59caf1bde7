//! The colours and the type of the interface.

use eframe::egui::{
    Color32, Context, CornerRadius, FontId, Frame, Margin, Pos2, Rect, Shadow, Stroke, TextStyle,
    Theme, pos2, vec2,
};
use warstep_engine::Player;

pub const NIGHT: Color32 = Color32::from_rgb(7, 9, 12);
pub const PANEL: Color32 = Color32::from_rgb(17, 22, 28);
pub const RAISED: Color32 = Color32::from_rgb(33, 42, 52);
pub const EDGE: Color32 = Color32::from_rgb(58, 72, 86);
pub const FAINT: Color32 = Color32::from_rgb(150, 164, 176);
pub const TEXT: Color32 = Color32::from_rgb(232, 238, 242);
pub const ACCENT: Color32 = Color32::from_rgb(255, 190, 70);
pub const GOOD: Color32 = Color32::from_rgb(110, 245, 150);
pub const BAD: Color32 = Color32::from_rgb(255, 96, 80);
pub const ORE: Color32 = Color32::from_rgb(110, 240, 220);
pub const PROGRESS: Color32 = Color32::from_rgb(120, 200, 255);
pub const FLAME: Color32 = Color32::from_rgb(255, 130, 30);
pub const SPARK: Color32 = Color32::from_rgb(255, 232, 160);

/// All of a texture.
pub const WHOLE: Rect = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));

/// Okabe and Ito's colours, which people with any common colour blindness can tell apart. White
/// takes the place of their black.
pub const TEAM_COLOURS: [(&str, Color32); 8] = [
    ("Sky", Color32::from_rgb(86, 180, 233)),
    ("Vermilion", Color32::from_rgb(213, 94, 0)),
    ("Yellow", Color32::from_rgb(240, 228, 66)),
    ("Pink", Color32::from_rgb(204, 121, 167)),
    ("Blue", Color32::from_rgb(0, 114, 178)),
    ("White", Color32::from_rgb(240, 240, 240)),
    ("Green", Color32::from_rgb(0, 158, 115)),
    ("Orange", Color32::from_rgb(230, 159, 0)),
];

#[inline]
pub fn colour_of(player: &Player) -> Color32 {
    TEAM_COLOURS[usize::from(player.colour) % TEAM_COLOURS.len()].1
}

/// The colour of a health bar that is so full.
#[inline]
pub fn health(share: f32) -> Color32 {
    match share {
        0.6.. => GOOD,
        0.3.. => ACCENT,
        _ => BAD,
    }
}

/// The frame of a panel over the field.
pub fn panel() -> Frame {
    Frame::new().fill(PANEL).stroke(Stroke::new(1.0, EDGE)).corner_radius(4).inner_margin(8)
}

/// The frame of a row of buttons or figures.
pub fn bar() -> Frame {
    panel().inner_margin(Margin::symmetric(8, 4))
}

/// The frame of a dialog or a whole screen.
pub fn sheet() -> Frame {
    panel().inner_margin(Margin::symmetric(22, 18))
}

pub fn apply(ctx: &Context) {
    ctx.set_theme(Theme::Dark);
    ctx.global_style_mut(|style| {
        let sizes = [(TextStyle::Small, 12.0), (TextStyle::Body, 15.0), (TextStyle::Button, 15.0)];
        style.text_styles.extend(sizes.map(|(name, size)| (name, FontId::proportional(size))));
        style.text_styles.insert(TextStyle::Heading, FontId::proportional(22.0));
        style.spacing.item_spacing = vec2(8.0, 6.0);
        style.spacing.button_padding = vec2(10.0, 4.0);
        style.spacing.interact_size.y = 26.0;
        style.spacing.slider_width = 150.0;
        style.spacing.combo_height = 320.0;
        style.spacing.tooltip_width = 280.0;
        style.spacing.scroll.floating = false;
        style.interaction.selectable_labels = false;
        style.interaction.tooltip_delay = 0.15;
        style.interaction.show_tooltips_only_when_still = false;

        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, NIGHT);
        (visuals.window_stroke, visuals.popup_shadow) = (Stroke::new(1.0, EDGE), Shadow::NONE);
        (visuals.weak_text_color, visuals.slider_trailing_fill) = (Some(FAINT), true);
        visuals.selection.bg_fill = Color32::from_rgb(112, 80, 24);
        visuals.selection.stroke = Stroke::new(1.0, SPARK);
        let widgets = &mut visuals.widgets;
        let states = [
            (&mut widgets.noninteractive, PANEL, RAISED),
            (&mut widgets.inactive, RAISED, EDGE),
            (&mut widgets.hovered, EDGE, ACCENT),
            (&mut widgets.active, EDGE, SPARK),
            (&mut widgets.open, RAISED, ACCENT),
        ];
        for (widget, fill, edge) in states {
            (widget.bg_fill, widget.weak_bg_fill) = (fill, fill);
            (widget.bg_stroke, widget.fg_stroke) = (Stroke::new(1.0, edge), Stroke::new(1.5, TEXT));
            (widget.corner_radius, widget.expansion) = (CornerRadius::same(3), 0.0);
        }
    });
}
