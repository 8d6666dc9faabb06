//! Copying the sender's files, so that a turn never depends on the originals.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::{Attachment, inspect, validate_sizes};
use crate::{ErrorKind, Result, ResultExt, platform, sync};

impl Attachment {
    /// Copies `files` into the new directory `into`, and checks the copies.
    ///
    /// The type comes from the content, never the name. A file that is missing, empty, cut short,
    /// corrupt, past a limit or not a regular file is refused, and then nothing is left in `into`.
    ///
    /// The copies are named `1.png`, `2.pdf` and so on, and replace any files of those names. So
    /// give each call a directory of its own.
    ///
    /// ```no_run
    /// # async fn example() -> cc_bro_core::Result<()> {
    /// let files = cc_bro_core::Attachment::snapshot(["screen.png"], "my-data/turn-1").await?;
    /// assert_eq!(files[0].mime, "image/png");
    /// # Ok(()) }
    /// ```
    pub async fn snapshot(
        files: impl IntoIterator<Item = impl Into<PathBuf>>,
        into: impl AsRef<Path>,
    ) -> Result<Vec<Self>> {
        let files: Vec<PathBuf> = files.into_iter().map(Into::into).collect();
        let into = std::path::absolute(into)
            .or_fail(ErrorKind::Invalid, "no directory for the attachments")?;
        sync::blocking(move || {
            let sources = files
                .iter()
                .map(|path| Source::open(path))
                .collect::<Result<Vec<_>>>()?;
            validate_sizes(
                sources
                    .iter()
                    .map(|source| (source.name.as_str(), source.bytes)),
            )?;
            platform::create_private_dir(&into)
                .or_fail(ErrorKind::Store, "cannot store the attachments")?;
            copy_all(sources, &into)
        })
        .await
    }
}

/// Decoding is the slow part, so the files are taken side by side.
fn copy_all(sources: Vec<Source>, into: &Path) -> Result<Vec<Attachment>> {
    let copies: Vec<Result<Attachment>> = std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (source, number) in sources.into_iter().zip(1..) {
            let stem = into.join(format!("{number}"));
            threads.push(scope.spawn(move || source.copy(stem)));
        }
        let panicked = |_| Err(ErrorKind::Invalid.because("an attachment is too damaged to read"));
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(panicked))
            .collect()
    });
    let synced = File::open(into)
        .and_then(|dir| dir.sync_all())
        .or_fail(ErrorKind::Store, "cannot store the attachments");
    let all = synced.and_then(|()| copies.iter().cloned().collect::<Result<Vec<_>>>());
    if all.is_err() {
        for copy in copies.iter().flatten() {
            remove_copy(&copy.path);
        }
        if let Err(error) = std::fs::remove_dir(into) {
            // The caller may have given a directory that holds other files.
            tracing::debug!(%error, "the attachments' directory stays");
        }
    }
    all
}

fn remove_copy(path: &Path) {
    if let Err(error) = std::fs::remove_file(path) {
        tracing::warn!(%error, path = %path.display(), "cannot remove an attachment's copy");
    }
}

/// The size of a regular file that is not empty.
fn regular_size(metadata: &Metadata) -> io::Result<u64> {
    if metadata.is_dir() {
        return Err(io::Error::other("it is a directory"));
    }
    if !metadata.is_file() {
        return Err(io::Error::other(
            "it is a pipe, socket or device, not a file",
        ));
    }
    if metadata.len() == 0 {
        return Err(io::Error::other("it is empty"));
    }
    Ok(metadata.len())
}

struct Source {
    name: String,
    file: File,
    bytes: u64,
}

impl Source {
    fn open(path: &Path) -> Result<Self> {
        let name = path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy()
            .into_owned();
        let doing = format!("cannot attach {}", path.display());
        let open = || {
            // Opening can disturb a device, and the path may change before it is opened.
            regular_size(&path.metadata()?)?;
            let file = platform::open_without_blocking(path)?;
            let bytes = regular_size(&file.metadata()?)?;
            io::Result::Ok(Self { name, file, bytes })
        };
        open()
            .or_fail(ErrorKind::Invalid, doing)
            .with_hint("Attach an image, audio or PDF file.")
    }

    /// The bytes that are checked are the bytes that are written, whatever happens to the original
    /// meanwhile.
    fn copy(self, stem: PathBuf) -> Result<Attachment> {
        let Self { name, file, bytes } = self;
        let doing = format!("cannot attach {name}");
        let mut content = Vec::with_capacity(bytes as usize + 1);
        file.take(bytes + 1)
            .read_to_end(&mut content)
            .or_fail(ErrorKind::Invalid, &doing)?;
        if content.len() as u64 != bytes {
            let error =
                ErrorKind::Invalid.because(format!("{doing}: it changed while it was being read"));
            return Err(error.with_hint("Send it again once it is complete."));
        }
        let content: std::sync::Arc<[u8]> = content.into();
        let format = inspect::inspect(&content).map_err(|mut error| {
            error.message = format!("{doing}: {}", error.message);
            error
        })?;
        let path = stem.with_extension(format.extension);
        let write = || {
            let mut copy = platform::open_private(&path)?;
            copy.set_len(0)?;
            copy.write_all(&content)?;
            copy.sync_all()
        };
        write()
            .inspect_err(|_| remove_copy(&path))
            .or_fail(ErrorKind::Store, doing)?;
        Ok(Attachment {
            name,
            path,
            mime: format.mime.to_owned(),
            modality: format.modality,
            bytes,
        })
    }
}
