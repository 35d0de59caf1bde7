//! Text from a file, a peer or a user.

/// The first `max_chars` characters as one line that is safe for a terminal and a window: each
/// control character and bidirectional override becomes a space.
///
/// ```
/// assert_eq!(warstep_replays::sanitize_text("a\x1b[2J\n\u{202e}bc", 8), "a [2J  b");
/// ```
pub fn sanitize_text(text: &str, max_chars: usize) -> String {
    let replace = |character: char| match character {
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        _ if character.is_control() => ' ',
        _ => character,
    };
    text.chars().take(max_chars).map(replace).collect()
}
