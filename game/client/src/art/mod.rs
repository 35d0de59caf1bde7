//! Every picture in the game, drawn in code when it is first needed.

mod buildings;
mod glyphs;
mod pen;
mod scenery;
mod units;

use std::fmt::Debug;
use std::hash::Hash;

pub use buildings::FOOTPRINT;
use eframe::egui::{
    Color32, ColorImage, Context, IconData, Id, TextureFilter, TextureHandle, TextureId,
    TextureOptions,
};
pub use glyphs::Glyph;
use pen::Pen;
pub use pen::shade;
use warstep_skirmish::Shape;

/// The sprites along each side of the atlas.
pub const ATLAS_COLUMNS: usize = 6;
const SPRITE_PIXELS: usize = 256;
const PICTURE_PIXELS: usize = 160;

/// The sprite shader turns this hue into the sprite's tint.
const TINTED: Color32 = Color32::from_rgb(255, 0, 255);

/// Smooth at any scale.
pub const MIPMAPPED: TextureOptions =
    TextureOptions::LINEAR.with_mipmap_mode(Some(TextureFilter::Linear));

macro_rules! sprites {
    ($($name:ident: $draw:path,)*) => {
        /// A picture in the atlas.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Sprite {
            $($name,)*
            /// A plain rectangle, which the shader fills by itself.
            Solid = 255,
        }

        const DRAWINGS: &[fn(&mut Pen)] = &[$($draw,)*];
    };
}

sprites! {
    Worker: units::worker,
    Infantry: units::infantry,
    Lancer: units::lancer,
    Raider: units::raider,
    Tank: units::tank,
    TankGun: units::tank_gun,
    Artillery: units::artillery,
    ArtilleryGun: units::artillery_gun,
    Base: buildings::base,
    Depot: buildings::depot,
    Barracks: buildings::barracks,
    Factory: buildings::factory,
    Turret: buildings::turret,
    TurretGun: buildings::turret_gun,
    Scaffold: buildings::scaffold,
    Ore: scenery::ore,
    Tree: scenery::tree,
    Boulder: scenery::boulder,
    Glow: scenery::glow,
    Puff: scenery::puff,
    Disc: scenery::disc,
    Ring: scenery::ring,
    Brackets: scenery::brackets,
}

/// A shape's body, and the gun that turns on top of it.
pub fn parts(shape: Shape) -> (Sprite, Option<Sprite>) {
    match shape {
        Shape::Worker => (Sprite::Worker, None),
        Shape::Infantry => (Sprite::Infantry, None),
        Shape::Lancer => (Sprite::Lancer, None),
        Shape::Raider => (Sprite::Raider, None),
        Shape::Tank => (Sprite::Tank, Some(Sprite::TankGun)),
        Shape::Artillery => (Sprite::Artillery, Some(Sprite::ArtilleryGun)),
        Shape::Base => (Sprite::Base, None),
        Shape::Depot => (Sprite::Depot, None),
        Shape::Barracks => (Sprite::Barracks, None),
        Shape::Factory => (Sprite::Factory, None),
        Shape::Turret => (Sprite::Turret, Some(Sprite::TurretGun)),
    }
}

/// The texture for `key`, which is made once and then kept.
pub fn texture(
    ctx: &Context,
    key: impl Hash + Debug,
    options: TextureOptions,
    make: impl FnOnce() -> ColorImage,
) -> TextureId {
    let id = Id::unique(("texture", key));
    ctx.data(|data| data.get_temp::<TextureHandle>(id)).map(|kept| kept.id()).unwrap_or_else(|| {
        let made = ctx.load_texture("art", make(), options);
        ctx.data_mut(|data| data.insert_temp(id, made.clone()));
        made.id()
    })
}

/// Every [`Sprite`], in rows.
pub fn atlas(ctx: &Context) -> TextureId {
    texture(ctx, "atlas", MIPMAPPED, || {
        let side = ATLAS_COLUMNS * SPRITE_PIXELS;
        let mut atlas = ColorImage::filled([side, side], Color32::TRANSPARENT);
        for (index, draw) in DRAWINGS.iter().enumerate() {
            let mut pen = Pen::new(SPRITE_PIXELS, TINTED);
            draw(&mut pen);
            let corner = (index / ATLAS_COLUMNS * side + index % ATLAS_COLUMNS) * SPRITE_PIXELS;
            let rows = atlas.pixels_mut()[corner..].chunks_mut(side);
            for (row, drawn) in rows.zip(pen.finish().pixels().chunks(SPRITE_PIXELS)) {
                row[..SPRITE_PIXELS].copy_from_slice(drawn);
            }
        }
        atlas
    })
}

/// A unit or a building in its owner's colour, for a button or a ghost.
pub fn portrait(ctx: &Context, shape: Shape, team: Color32) -> TextureId {
    let (body, gun) = parts(shape);
    texture(ctx, (body, team), MIPMAPPED, || {
        let mut pen = Pen::new(PICTURE_PIXELS, team);
        if (body as u8) < Sprite::Base as u8 {
            pen.pose(-40.0, 1.05);
        }
        [body].into_iter().chain(gun).for_each(|part| DRAWINGS[part as usize](&mut pen));
        pen.finish()
    })
}

/// The sign for ore.
pub fn ore(ctx: &Context) -> TextureId {
    picture(ctx, Sprite::Ore, scenery::ore)
}

/// A sign in white, to be tinted.
pub fn glyph(ctx: &Context, glyph: Glyph) -> TextureId {
    picture(ctx, ("glyph", glyph), |pen| glyph.draw(pen))
}

fn picture(ctx: &Context, key: impl Hash + Debug, draw: impl FnOnce(&mut Pen)) -> TextureId {
    texture(ctx, key, MIPMAPPED, || {
        let mut pen = Pen::new(PICTURE_PIXELS / 2, Color32::WHITE);
        draw(&mut pen);
        pen.finish()
    })
}

/// The window's icon.
pub fn icon() -> IconData {
    let mut pen = Pen::new(64, crate::theme::ACCENT);
    pen.pose(-40.0, 1.05);
    units::tank(&mut pen);
    units::tank_gun(&mut pen);
    let rgba = pen.finish().pixels().iter().flat_map(Color32::to_srgba_unmultiplied).collect();
    IconData { rgba, width: 64, height: 64 }
}
