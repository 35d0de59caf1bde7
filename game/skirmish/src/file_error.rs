//! A mistake in a map or content file.

use std::fmt;

/// A mistake in a map or content file. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    /// The line, counted from 1, unless the mistake is in the file as a whole.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl FileError {
    pub(crate) fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    pub(crate) fn whole(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        // The cause may quote the file, which must not be able to drive a terminal.
        f.write_str(&self.cause.replace(char::is_control, " "))
    }
}
