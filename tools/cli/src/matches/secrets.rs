//! Invites and TURN credentials, from where other users of the machine cannot see them.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use crate::Error;

const MAX_SECRET_BYTES: u64 = 16 << 10;

/// Reads one line of standard input for `-`, or the file that `argument` or `@argument` names.
/// Anything that contains `scheme`, or names no file, is the secret itself.
pub fn read_secret(argument: &str, scheme: &str) -> Result<String, Error> {
    let (path, mut text) =
        (Path::new(argument.strip_prefix('@').unwrap_or(argument)), String::new());
    let result = match argument {
        "-" => io::stdin().lock().take(MAX_SECRET_BYTES).read_line(&mut text),
        _ if argument.contains(scheme) || !(argument.starts_with('@') || path.exists()) => {
            return Ok(argument.into());
        }
        _ => {
            File::open(path).and_then(|file| file.take(MAX_SECRET_BYTES).read_to_string(&mut text))
        }
    };
    result.map_err(|error| Error::Usage(format!("cannot read {}: {error}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}
