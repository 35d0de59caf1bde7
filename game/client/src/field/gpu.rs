//! Draws the field in two OpenGL calls: one for the ground, and one for every sprite.

use std::mem::offset_of;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use eframe::egui::{self, Color32, PaintCallback, Pos2, Rect, TextureId, Vec2};
use eframe::egui_glow::{self, CallbackFn, ShaderVersion};
use eframe::glow::{self, HasContext};

use crate::art::{ATLAS_COLUMNS, Sprite};

/// One sprite on the field. Lengths are in cells.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    centre: [f32; 2],
    half_size: [f32; 2],
    angle: f32,
    tint: [u8; 4],
    sprite: u8,
    white: u8,
    dark: u8,
    luminous: u8,
}

fn byte(share: f32) -> u8 {
    (share * 255.0) as u8
}

impl Instance {
    /// `tint` must be opaque.
    pub fn new(sprite: Sprite, centre: Pos2, half_size: f32, tint: Color32) -> Self {
        let (centre, half_size, tint) = (centre.into(), [half_size; 2], tint.to_array());
        Self { centre, half_size, tint, sprite: sprite as u8, ..Self::zeroed() }
    }

    pub fn rectangle(rect: Rect, colour: Color32) -> Self {
        Self::new(Sprite::Solid, rect.center(), 0.0, colour).sized(rect.size() / 2.0)
    }

    pub fn sized(self, half_size: Vec2) -> Self {
        Self { half_size: half_size.into(), ..self }
    }

    pub fn turned(self, angle: f32) -> Self {
        Self { angle, ..self }
    }

    pub fn faded(mut self, opacity: f32) -> Self {
        self.tint[3] = byte(opacity);
        self
    }

    pub fn whitened(self, share: f32) -> Self {
        Self { white: byte(share), ..self }
    }

    /// Adds to what is behind it, in place of covering it.
    pub fn luminous(self, share: f32) -> Self {
        Self { luminous: byte(share), ..self }
    }

    /// The shadow that it casts from `height` cells up.
    pub fn shadow(self, height: f32) -> Self {
        Self { centre: self.centre.map(|c| c + height), dark: u8::MAX, ..self }.faded(0.38)
    }
}

/// All that one frame of the field needs.
pub struct Picture {
    /// The cells that fill the screen rectangle.
    pub region: Rect,
    pub map_size: Vec2,
    pub seconds: f32,
    pub ground: TextureId,
    pub noise: TextureId,
    pub atlas: TextureId,
    pub sprites: Vec<Instance>,
}

impl Picture {
    /// Has it drawn in `rect`, in its turn among the painter's other shapes.
    pub fn paint(self, painter: &egui::Painter, rect: Rect) {
        let gpu = painter.ctx().data(|data| data.get_temp::<Gpu>(egui::Id::NULL));
        if let Some(gpu) = gpu {
            let draw = CallbackFn::new(move |info, painter| {
                gpu.draw(painter, &self, info.viewport_in_pixels().width_px);
            });
            painter.add(PaintCallback { rect, callback: Arc::new(draw) });
        }
    }
}

/// The shaders and the buffer. They last as long as the window.
#[derive(Clone, Copy)]
pub struct Gpu {
    ground: glow::Program,
    sprites: glow::Program,
    no_vertices: glow::VertexArray,
    instances: glow::VertexArray,
    buffer: glow::Buffer,
}

/// Each input of the sprite shader: its name, length, type and place in an [`Instance`].
const ATTRIBUTES: [(&str, i32, u32, usize); 4] = [
    ("a_place", 4, glow::FLOAT, offset_of!(Instance, centre)),
    ("a_angle", 1, glow::FLOAT, offset_of!(Instance, angle)),
    ("a_tint", 4, glow::UNSIGNED_BYTE, offset_of!(Instance, tint)),
    ("a_style", 4, glow::UNSIGNED_BYTE, offset_of!(Instance, sprite)),
];

impl Gpu {
    /// Compiles the shaders, and leaves them where [`Picture::paint`] finds them.
    pub fn install(ctx: &egui::Context, gl: &glow::Context) -> Result<(), String> {
        let ground = link(gl, include_str!("ground.vert"), include_str!("ground.frag"))?;
        let sprites = link(gl, include_str!("sprite.vert"), include_str!("sprite.frag"))?;
        // SAFETY: eframe has made the context current, and every attribute lies inside `Instance`.
        let gpu = unsafe {
            let (instances, buffer) = (gl.create_vertex_array()?, gl.create_buffer()?);
            gl.bind_vertex_array(Some(instances));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
            for (index, (_, length, kind, offset)) in (0..).zip(ATTRIBUTES) {
                let (stride, scaled) = (size_of::<Instance>() as i32, kind != glow::FLOAT);
                gl.enable_vertex_attrib_array(index);
                gl.vertex_attrib_pointer_f32(index, length, kind, scaled, stride, offset as i32);
                gl.vertex_attrib_divisor(index, 1);
            }
            gl.bind_vertex_array(None);
            Self { ground, sprites, no_vertices: gl.create_vertex_array()?, instances, buffer }
        };
        ctx.data_mut(|data| data.insert_temp(egui::Id::NULL, gpu));
        Ok(())
    }

    fn draw(&self, painter: &egui_glow::Painter, picture: &Picture, width_pixels: i32) {
        let gl = painter.gl();
        let Picture { region, map_size, seconds, .. } = *picture;
        let cells_in_a_pixel = region.width() / width_pixels as f32;
        // SAFETY: the context is current in a paint callback, the objects were made on it, and the
        // buffer holds as many instances as are drawn.
        unsafe {
            let start = |program, vertices, textures: &[TextureId]| {
                let uniform = |name| gl.get_uniform_location(program, name);
                gl.use_program(Some(program));
                gl.bind_vertex_array(Some(vertices));
                let corners = [region.min.x, region.min.y, region.width(), region.height()];
                gl.uniform_4_f32_slice(uniform("u_region").as_ref(), &corners);
                let map = [map_size.x, map_size.y, seconds, cells_in_a_pixel];
                gl.uniform_4_f32_slice(uniform("u_map").as_ref(), &map);
                for ((unit, name), &texture) in (0..).zip(["u_first", "u_second"]).zip(textures) {
                    gl.active_texture(glow::TEXTURE0 + unit);
                    gl.bind_texture(glow::TEXTURE_2D, painter.texture(texture));
                    gl.uniform_1_i32(uniform(name).as_ref(), unit as i32);
                }
            };
            start(self.ground, self.no_vertices, &[picture.ground, picture.noise]);
            gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4);

            start(self.sprites, self.instances, &[picture.atlas]);
            let bytes = bytemuck::cast_slice(&picture.sprites);
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(self.buffer));
            gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytes, glow::STREAM_DRAW);
            gl.draw_arrays_instanced(glow::TRIANGLE_STRIP, 0, 4, picture.sprites.len() as i32);
        }
    }
}

fn link(gl: &glow::Context, vertex: &str, fragment: &str) -> Result<glow::Program, String> {
    let version = ShaderVersion::get(gl).version_declaration();
    let header = format!("{version}precision highp float;\nconst int COLUMNS = {ATLAS_COLUMNS};\n");
    // SAFETY: eframe has made the context current, and only objects made here are used.
    unsafe {
        let program = gl.create_program()?;
        for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
            let shader = gl.create_shader(stage)?;
            gl.shader_source(shader, &format!("{header}{source}"));
            gl.compile_shader(shader);
            if !gl.get_shader_compile_status(shader) {
                return Err(gl.get_shader_info_log(shader));
            }
            gl.attach_shader(program, shader);
        }
        for (index, (name, ..)) in (0..).zip(ATTRIBUTES) {
            gl.bind_attrib_location(program, index, name);
        }
        gl.link_program(program);
        match gl.get_program_link_status(program) {
            true => Ok(program),
            false => Err(gl.get_program_info_log(program)),
        }
    }
}
