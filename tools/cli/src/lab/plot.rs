//! The lab's strip as a picture: one mark for each tick of each peer.

use warstep_net::lab::TickSample;

const WIDTH: usize = 1200;
const ROW_HEIGHT: usize = 80;
const STRIP_HEIGHT: usize = 50;

pub fn render_svg(peers: &[&[TickSample]]) -> String {
    let ticks = peers.iter().map(|marks| marks.len()).max().unwrap_or(0).max(1);
    let marks = peers.iter().copied().flatten();
    let max_depth = marks.map(|mark| mark.resimulated).max().unwrap_or(0).max(4);
    let rows =
        peers.iter().enumerate().map(|(peer, marks)| render_row(peer, marks, ticks, max_depth));
    let (width, height) = (WIDTH + 20, peers.len() * ROW_HEIGHT + 30);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
{}<text x="10" y="{}">{ticks} ticks. Blue: ticks simulated again (full height is {max_depth}). Red: a stall.</text>
</svg>
"##,
        String::from_iter(rows),
        height - 10,
    )
}

fn render_row(peer: usize, marks: &[TickSample], ticks: usize, max_depth: u8) -> String {
    let (top, step) = (peer * ROW_HEIGHT + 24, WIDTH as f64 / ticks as f64);
    let bar = |tick: usize, share: f64, colour: &str| {
        let (x, height) = (10.0 + tick as f64 * step, STRIP_HEIGHT as f64 * share);
        let (y, width) = ((top + STRIP_HEIGHT) as f64 - height, step.max(0.5));
        format!(
            r#"<rect x="{x:.2}" y="{y:.1}" width="{width:.2}" height="{height:.1}" fill="{colour}"/>"#
        ) + "\n"
    };
    let mut row = format!(
        r##"<text x="10" y="{}">Peer {peer}</text>
<rect x="10" y="{top}" width="{WIDTH}" height="{STRIP_HEIGHT}" fill="#eef0f3"/>
"##,
        top - 6,
    );
    for (tick, mark) in marks.iter().enumerate() {
        if mark.stalled_ms > 0 {
            row += &bar(tick, 1.0, "#d62f2f");
        }
        if mark.resimulated > 0 {
            row += &bar(tick, f64::from(mark.resimulated) / f64::from(max_depth), "#2a6fdb");
        }
    }
    row
}
