//! Tells the player of attacks, finished work and refusals.

use eframe::egui::emath::RectTransform;
use eframe::egui::{Align2, Color32, Context, Painter, Pos2, RichText, Stroke, vec2};
use warstep_skirmish::{Effect, Happening};

use super::Stage;
use crate::field::{Standing, cells};
use crate::sound::Sound;
use crate::{theme, widgets};

const SHOWN_SECONDS: f64 = 3.5;

/// A fight is announced again only after it has been quiet for this long, or this many cells away.
const QUIET_SECONDS: f64 = 12.0;
const SAME_FIGHT_CELLS: f32 = 24.0;

struct Fight {
    at: Pos2,
    began: f64,
    last_hit: f64,
}

#[derive(Default)]
pub struct Alerts {
    banner: Option<(String, Color32, f64)>,
    fights: Vec<Fight>,
    /// Where the last one was.
    pub last: Option<Pos2>,
}

impl Alerts {
    pub fn warn(&mut self, text: String, time: f64) {
        self.banner = Some((text, theme::BAD, time));
    }

    /// Good news never takes the place of a warning.
    fn tell(&mut self, text: String, at: Pos2, time: f64) {
        let fresh = self.banner.as_ref().filter(|(.., since)| time - since < SHOWN_SECONDS);
        if fresh.is_none_or(|&(_, colour, _)| colour != theme::BAD) {
            (self.banner, self.last) = (Some((text, theme::TEXT, time)), Some(at));
        }
    }

    /// Notes a hit, and gives whether it starts a new fight.
    fn hit(&mut self, at: Pos2, time: f64) -> bool {
        self.fights.retain(|fight| time - fight.last_hit < QUIET_SECONDS);
        if let Some(fight) = self.fights.iter_mut().find(|it| it.at.distance(at) < SAME_FIGHT_CELLS)
        {
            fight.last_hit = time;
            return false;
        }
        let is_news = self.fights.last().is_none_or(|fight| time - fight.began > SHOWN_SECONDS);
        if is_news {
            self.fights.push(Fight { at, began: time, last_hit: time });
            self.last = Some(at);
        }
        is_news
    }

    pub fn show_banner(&self, ctx: &Context, height: f32) {
        let Some((text, colour, since)) = &self.banner else { return };
        if ctx.time() - since < SHOWN_SECONDS {
            let area = widgets::anchored("banner", Align2::CENTER_BOTTOM, vec2(0.0, -height));
            area.interactable(false).show(ctx, |ui| {
                ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
                let text = RichText::new(widgets::plain(text)).size(17.0).color(*colour);
                theme::panel().show(ui, |ui| ui.label(text));
            });
        }
    }

    /// Rings that close in on each new fight.
    pub fn paint_pings(&self, painter: &Painter, to_screen: RectTransform, time: f64) {
        for fight in self.fights.iter().filter(|fight| time - fight.began < 5.0) {
            let radius = 22.0 - 18.0 * ((time - fight.began) * 1.4).fract() as f32;
            painter.circle_stroke(to_screen * fight.at, radius, Stroke::new(2.0, theme::BAD));
        }
    }
}

impl Stage {
    pub(super) fn announce(&mut self, effect: &Effect) {
        let (at, kind) = (cells(effect.at), &self.field.content()[effect.kind]);
        let is_own = self.field.standing(effect.seat) == Standing::Own;
        let is_seen = self.field.camera.open_region().contains(at);
        match effect.what {
            Happening::Refused(refusal) => self.refuse(refusal, effect.kind),
            Happening::Finished if is_own => {
                self.alerts.tell(format!("{} ready", kind.name), at, self.time);
                self.sounds.push(Sound::Ready);
            }
            Happening::Hurt if self.alerts.hit(at, self.time) && !is_seen => {
                let victim = match kind.mining {
                    _ if !is_own => "Your ally is",
                    _ if kind.is_building() => "Your base is",
                    Some(_) => "Your workers are",
                    None => "Your forces are",
                };
                self.alerts.warn(format!("{victim} under attack"), self.time);
                self.sounds.push(Sound::Alert);
            }
            _ => {}
        }
    }
}
