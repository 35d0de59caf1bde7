//! A file system in memory that can lose power, with the operations of `file_system.rs`.
//!
//! Written data is durable only after a sync of its file, and a created, renamed or removed entry
//! only after a sync of its directory. Each disk is mounted at a root of its own.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{Entry, Permissions, get_parent};

static DISKS: Mutex<BTreeMap<PathBuf, Disk>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Directory,
    /// An index into `Disk::inodes`.
    File(usize),
}

/// An atomic change of one directory: each path gets a node, or loses its own.
type EntryChange = Vec<(PathBuf, Option<Node>)>;

#[derive(Default)]
struct Inode {
    data: Vec<u8>,
    /// Files only grow here, so the durable data is a prefix.
    synced_length: usize,
}

#[derive(Default)]
struct Disk {
    inodes: Vec<Inode>,
    durable_entries: BTreeMap<PathBuf, Node>,
    unsynced_changes: Vec<EntryChange>,
    /// The number of operations that succeed before the power fails.
    remaining_operations: Option<usize>,
    operations: Vec<&'static str>,
}

fn apply_changes<'a>(
    entries: &mut BTreeMap<PathBuf, Node>,
    changes: impl IntoIterator<Item = &'a EntryChange>,
) {
    for (path, node) in changes.into_iter().flatten() {
        match node {
            Some(node) => entries.insert(path.clone(), *node),
            None => entries.remove(path),
        };
    }
}

impl Disk {
    fn find_node(&self, path: &Path) -> Option<Node> {
        let mut entries = self.durable_entries.clone();
        apply_changes(&mut entries, &self.unsynced_changes);
        entries.get(path).copied()
    }

    fn start_operation(&mut self, name: &'static str) -> io::Result<()> {
        if let Some(remaining) = &mut self.remaining_operations {
            *remaining = remaining.checked_sub(1).ok_or(io::Error::other("power loss"))?;
        }
        self.operations.push(name);
        Ok(())
    }

    fn change_entries(&mut self, name: &'static str, change: EntryChange) -> io::Result<()> {
        self.start_operation(name).map(|()| self.unsynced_changes.push(change))
    }
}

fn with_disk<T>(path: &Path, work: impl FnOnce(&mut Disk) -> T) -> T {
    let mut disks = DISKS.lock().unwrap();
    work(disks.iter_mut().find(|(root, _)| path.starts_with(root)).expect("a disk is mounted").1)
}

/// Mounts an empty disk, and returns its root.
pub fn mount_disk() -> PathBuf {
    let mut disks = DISKS.lock().unwrap();
    let root = PathBuf::from(format!("/disk{}", disks.len()));
    let durable_entries = BTreeMap::from([(root.clone(), Node::Directory)]);
    disks.insert(root.clone(), Disk { durable_entries, ..Disk::default() });
    root
}

/// Lets `count` more operations on the disk of `path` succeed, and fails all later ones.
pub fn lose_power_after(path: &Path, count: usize) {
    with_disk(path, |disk| {
        (disk.remaining_operations, disk.operations) = (Some(count), Vec::new())
    });
}

/// The operations that have succeeded since [`lose_power_after`].
pub fn list_operations(path: &Path) -> Vec<&'static str> {
    with_disk(path, |disk| disk.operations.clone())
}

/// Every content that `path` could have if the power failed now; `None` if it could be absent. Any
/// subset of the unsynced entry changes may be durable, and unsynced data may be missing, torn or
/// zeros.
pub fn list_contents_after_power_loss(path: &Path) -> Vec<Option<Vec<u8>>> {
    with_disk(path, |disk| {
        let mut contents = Vec::new();
        for subset in 0..1_u32 << disk.unsynced_changes.len() {
            let changes =
                (0..).zip(&disk.unsynced_changes).filter(|(bit, _)| subset >> bit & 1 == 1);
            let mut entries = disk.durable_entries.clone();
            apply_changes(&mut entries, changes.map(|(_, change)| change));
            let mut ancestors = path.ancestors().take_while(|ancestor| ancestor.parent().is_some());
            let is_reachable = ancestors.all(|ancestor| entries.contains_key(ancestor));
            let Some(&Node::File(inode)) = entries.get(path).filter(|_| is_reachable) else {
                contents.push(None);
                continue;
            };
            let Inode { data, synced_length } = &disk.inodes[inode];
            for length in [*synced_length, synced_length.midpoint(data.len()), data.len()] {
                let zeros = vec![0; data.len() - length];
                contents.extend(
                    [data[..length].to_vec(), [&data[..length], &zeros].concat()].map(Some),
                );
            }
        }
        contents.sort();
        contents.dedup();
        contents
    })
}

/// Clones share the offset, as duplicated descriptors do.
#[derive(Clone)]
pub struct File {
    path: PathBuf,
    inode: usize,
    offset: Arc<Mutex<u64>>,
}

impl File {
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    pub fn sync_all(&self) -> io::Result<()> {
        with_disk(&self.path, |disk| {
            disk.start_operation("sync")?;
            let inode = &mut disk.inodes[self.inode];
            inode.synced_length = inode.data.len();
            Ok(())
        })
    }

    fn with_cursor<T>(&self, work: impl FnOnce(&mut Cursor<&mut Vec<u8>>) -> T) -> T {
        with_disk(&self.path, |disk| {
            let mut offset = self.offset.lock().unwrap();
            let mut cursor = Cursor::new(&mut disk.inodes[self.inode].data);
            cursor.set_position(*offset);
            let result = work(&mut cursor);
            *offset = cursor.position();
            result
        })
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_cursor(|cursor| cursor.read(buffer))
    }
}

impl Seek for File {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.with_cursor(|cursor| cursor.seek(position))
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        with_disk(&self.path, |disk| disk.start_operation("write"))?;
        self.with_cursor(|cursor| cursor.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn exists(path: &Path) -> bool {
    with_disk(path, |disk| disk.find_node(path).is_some())
}

pub(super) fn find_entry(path: &Path) -> Entry {
    match with_disk(path, |disk| disk.find_node(path)) {
        None if path.ends_with("device") => Entry::Device,
        None => Entry::Absent,
        Some(Node::Directory) => Entry::Directory,
        Some(Node::File(_)) => Entry::File(path.to_owned()),
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    match with_disk(path, |disk| disk.find_node(path)) {
        Some(Node::File(inode)) => {
            Ok(File { path: path.to_owned(), inode, offset: Arc::default() })
        }
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

pub fn open_device(_: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn create_new(path: &Path, _: Permissions) -> io::Result<File> {
    with_disk(path, |disk| {
        disk.inodes.push(Inode::default());
        disk.change_entries(
            "create",
            vec![(path.to_owned(), Some(Node::File(disk.inodes.len() - 1)))],
        )
    })?;
    open(path)
}

pub fn copy_permissions(_: &Path, _: &File) -> io::Result<()> {
    Ok(())
}

pub fn rename(source: &Path, target: &Path, overwrite: bool) -> io::Result<()> {
    if !overwrite && exists(target) {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    with_disk(source, |disk| {
        let change = vec![(source.to_owned(), None), (target.to_owned(), disk.find_node(source))];
        disk.change_entries("rename", change)
    })
}

pub fn remove_file(path: &Path) -> io::Result<()> {
    with_disk(path, |disk| disk.change_entries("remove", vec![(path.to_owned(), None)]))
}

pub fn create_directory(path: &Path) -> io::Result<()> {
    with_disk(path, |disk| {
        disk.change_entries("mkdir", vec![(path.to_owned(), Some(Node::Directory))])
    })
}

pub fn sync_directory(path: &Path) -> io::Result<()> {
    with_disk(path, |disk| {
        disk.start_operation("sync directory")?;
        let synced =
            disk.unsynced_changes.extract_if(.., |change| get_parent(&change[0].0) == path);
        apply_changes(&mut disk.durable_entries, &Vec::from_iter(synced));
        Ok(())
    })
}
