//! `replay watch`: checks that a file plays, and where the viewer opens it.

use std::path::Path;
use std::time::Duration;

use warstep_engine::Game;
use warstep_replays::{Log, Replay, ReplayOptions};

use super::with_log;
use crate::Error;
use crate::rules::RulesArgs;
use crate::text::format_time;

pub(super) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let parse_clock = || {
        let mut parts = text.rsplit(':');
        let seconds = Duration::try_from_secs_f64(parts.next()?.parse().ok()?).ok()?;
        let larger: Vec<u32> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let minutes = match larger[..] {
            [] => return Some(seconds),
            [minutes] => u64::from(minutes),
            [minutes @ ..60, hours] => u64::from(hours) * 60 + u64::from(minutes),
            _ => return None,
        };
        (seconds.as_secs() < 60).then(|| Duration::from_mins(minutes) + seconds)
    };
    let time = parse_clock().or_else(|| humantime::parse_duration(text).ok());
    time.ok_or("expected a time such as 4:30, 1:02:00, 270 or 4m30s")
}

pub(super) fn open_for_viewer<G: Game>(
    file: &Path,
    start_time: Option<Duration>,
    rules: &RulesArgs,
) -> Result<Log, Error> {
    let options = ReplayOptions { start_time, ..rules.to_replay_options() };
    let log = with_log(file, options, |log| log.find_ruleset::<G>().map(|_| log))?;
    let Some(time) = start_time else { return Ok(log) };
    let replay = Replay::of(log.clone()).map_err(|error| Error::from_replay(file, error))?;
    let summary = replay.summary();
    let (first, last) = (summary.time_at(summary.first_turn), summary.duration());
    // Times are shown in whole seconds, so the first one as shown is valid.
    if time.as_secs() < first.as_secs() || time > last {
        let [time, first, last] = [time, first, last].map(format_time);
        return Err(Error::Usage(format!(
            "--at {time} is outside {}, which runs from {first} to {last}",
            file.display()
        )));
    }
    Ok(log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_time_parses_and_an_invalid_one_is_refused() {
        for (text, milliseconds) in [
            ("4:30", 270_000),
            ("270", 270_000),
            ("4m30s", 270_000),
            ("1:02:00", 3_720_000),
            ("75:00.5", 4_500_500),
        ] {
            assert_eq!(parse_time(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
        for text in ["", "4:60", "1:60:00", "-1", "1:2:3:4", "NaN", "4:", "soon"] {
            assert!(parse_time(text).is_err(), "{text}");
        }
    }
}
