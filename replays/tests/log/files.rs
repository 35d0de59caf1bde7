//! Files: their names, full disks, and those that must not be overwritten.

use std::fs;
use std::io::{self, Cursor, Write};

use warstep_replays::{
    DataDirectory, Destination, Error, Header, Log, Recorder, ensure_absent, library, save, verify,
};

use crate::test_game::{Match, TestGame, header};

#[test]
fn a_full_disk_is_told_once_and_what_was_written_plays() {
    let played = Match::new(60);
    let lengths = played.bytes().1;

    /// Takes bytes until it has no room.
    struct Disk(Cursor<Vec<u8>>, usize);
    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            match self.1 - self.0.get_ref().len() {
                0 => Err(io::ErrorKind::StorageFull.into()),
                room => self.0.write(&bytes[..bytes.len().min(room)]),
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    impl io::Read for Disk {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer)
        }
    }
    impl io::Seek for Disk {
        fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }

    let log = Log::from_backend(Disk(Cursor::default(), lengths[40] + 3));
    let mut recorder = Recorder::new(Destination::Log(log.clone()), played.header.clone());
    let told: Vec<usize> = (0..60)
        .filter(|&turn| {
            played.record(&mut recorder, turn..turn + 1);
            recorder.take_error().is_some()
        })
        .collect();
    assert_eq!(told, [40]);
    assert_eq!(verify::<TestGame>(&log).unwrap().checksum, played.checksum(40));
}

#[test]
fn a_folder_that_cannot_be_written_is_named_and_the_match_goes_on() {
    let played = Match::new(10);
    let directory = tempfile::tempdir().unwrap();
    // Permissions would not stop a test that runs as root.
    fs::write(directory.path().join("replays"), "").unwrap();
    let destination = Destination::Directory(DataDirectory::at(directory.path()).replays());
    let mut recorder = Recorder::new(destination, played.header.clone());
    played.record(&mut recorder, 0..10);
    recorder.finish(played.simulation.game(), played.simulation.snapshot());
    assert!(recorder.take_error().unwrap().to_string().contains("replays: "));
    assert!(recorder.take_error().is_none() && recorder.path().is_none());
}

#[test]
fn a_file_is_overwritten_only_when_the_user_says_so() {
    let played = Match::new(10);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new/directory/match.wsr");
    let recorder = |overwrite| {
        Recorder::new(Destination::File { path: path.clone(), overwrite }, played.header.clone())
    };
    assert!(ensure_absent(&path).is_ok());
    let precious = "precious".repeat(1000);
    save(&path, false, |file| Ok(file.write_all(precious.as_bytes())?)).unwrap();
    assert!(matches!(ensure_absent(&path), Err(Error::Exists(_))));
    assert!(matches!(recorder(false).take_error(), Some(Error::Exists(_))));
    assert!(matches!(save(&path, false, |_| Ok(())), Err(Error::Exists(_))));
    let failed = save(&path, true, |file| {
        file.write_all(b"half").map_or(Ok(()), |()| Err(Error::NoDataDirectory))
    });
    assert!(failed.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), precious);

    played.finish(&mut recorder(true), 0);
    assert!(verify::<TestGame>(&Log::open(&path).unwrap()).unwrap().complete);
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn peers_that_share_a_home_get_files_of_their_own_and_the_library_lists_them() {
    let directory = tempfile::tempdir().unwrap();
    let replays = DataDirectory::at(directory.path()).replays();
    assert!(library(&replays).is_empty());
    for (started, turns) in [(86_400, 10), (86_400, 20), (u64::MAX, 30)] {
        let played = Match::of(Header { started, ..header(0) }, crate::test_game::script(turns));
        let destination = Destination::Directory(replays.clone());
        played.finish(&mut Recorder::new(destination, played.header.clone()), 0);
    }
    fs::write(replays.join("notes.txt"), "no replay").unwrap();
    fs::write(replays.join("empty.wsr"), "").unwrap();
    let listed = library(&replays).into_iter().map(|listing| {
        let turns = listing
            .summary
            .map_or_else(|error| error.to_string(), |summary| summary.turns.to_string());
        format!("{}: {turns}", listing.path.file_name().unwrap().display())
    });
    assert_eq!(
        Vec::from_iter(listed),
        [
            "9999-12-31_23-59-59_0000004d.wsr: 30",
            "1970-01-02_00-00-00_0000004d_2.wsr: 20",
            "1970-01-02_00-00-00_0000004d.wsr: 10",
            "empty.wsr: this is not a Warstep replay",
        ]
    );
}
