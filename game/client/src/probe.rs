//! Lets a script see the window. With `WARSTEP_PROBE` naming a file, each frame rewrites that file
//! with what a screen reader would be told: a line for each named thing, with the pixel at its
//! centre, as `X Y NAME`.

use std::fmt::Write as _;
use std::path::PathBuf;

use eframe::egui::{Context, FullOutput, Plugin};

struct Probe(PathBuf);

pub fn install(ctx: &Context) {
    if let Some(path) = std::env::var_os("WARSTEP_PROBE") {
        ctx.enable_accesskit();
        ctx.add_plugin(Probe(path.into()));
    }
}

impl Plugin for Probe {
    fn debug_name(&self) -> &'static str {
        "probe"
    }

    fn output_hook(&mut self, ctx: &Context, output: &mut FullOutput) {
        let scale = f64::from(output.pixels_per_point);
        let mut lines = format!("0 0 Frame {}\n", ctx.cumulative_frame_nr());
        for (_, node) in output.platform_output.accesskit_update.iter().flat_map(|it| &it.nodes) {
            let name =
                Vec::from_iter(node.label().or(node.placeholder()).into_iter().chain(node.value()))
                    .join(": ");
            if let Some(bounds) = node.bounds().filter(|_| !name.is_empty() && !node.is_disabled())
            {
                let [x, y] =
                    [bounds.x0 + bounds.x1, bounds.y0 + bounds.y1].map(|it| it * scale / 2.0);
                _ = writeln!(lines, "{x:.0} {y:.0} {}", crate::widgets::plain(&name));
            }
        }
        // A reader must never see half a frame.
        let draft = self.0.with_added_extension("new");
        if let Err(error) =
            std::fs::write(&draft, lines).and_then(|()| std::fs::rename(draft, &self.0))
        {
            eprintln!("cannot write {}: {error}", self.0.display());
        }
    }
}
