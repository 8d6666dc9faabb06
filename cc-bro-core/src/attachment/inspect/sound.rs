//! Whether an MP3, MP4, Ogg or FLAC recording is whole.

use std::io::Cursor;
use std::sync::Arc;

use memchr::memmem;
use symphonia::core::errors::Error as AudioError;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;

use super::{CUT_SHORT, Damage};

/// MPEG 2.5, for 8 to 12 kHz, which voice recorders use. Without a tag, `infer` does not know it.
pub(super) fn is_low_rate_mp3(content: &[u8]) -> bool {
    matches!(content, [0xFF, 0xE2 | 0xE3, ..])
}

/// Of any brand: phones label their recordings as 3GP.
pub(super) fn is_mp4_with_only_sound(content: &Arc<[u8]>) -> bool {
    if content.get(4..8) != Some(b"ftyp") {
        return false;
    }
    open(content).is_ok_and(|reader| {
        let tracks = reader.tracks();
        let is_sound = |track: &Track| track.track_type() == Some(TrackType::Audio);
        !tracks.is_empty() && tracks.iter().all(is_sound)
    })
}

/// A browser records in fragments, and promises no length. Each box still has its size.
pub(super) fn check_mp4(content: &Arc<[u8]>) -> Result<(), Damage> {
    let mut rest = &content[..];
    while let [size, name, ..] = rest.as_chunks().0 {
        let size = match (u32::from_be_bytes(*size), rest[8..].first_chunk()) {
            (1, Some(long_size)) => u64::from_be_bytes(*long_size),
            (size, _) => size.into(),
        };
        // A size of 0 runs to the end, and a tag may follow the last box.
        if size < 8 || !name.iter().all(u8::is_ascii_lowercase) {
            break;
        }
        rest = rest.get(usize::try_from(size)?..).ok_or(CUT_SHORT)?;
    }
    check(content)
}

pub(super) fn check(content: &Arc<[u8]>) -> Result<(), Damage> {
    let length = read(content)?;
    if length.found < length.promised - length.promised / 100 {
        return Err(CUT_SHORT.into());
    }
    Ok(())
}

/// Without a header, the length of an MP3 is only an estimate.
pub(super) fn check_mp3(content: &Arc<[u8]>) -> Result<(), Damage> {
    let has = |header: &[u8]| memmem::find(content, header).is_some();
    if has(b"\0\0\0\0\0\0\0\0Xing") || has(b"\0\0\0\0\0\0\0\0Info") {
        return check(content);
    }
    read(content)?;
    Ok(())
}

/// In the track's own units.
struct Length {
    found: u64,
    /// What the header says, or 0.
    promised: u64,
}

/// Reads every packet.
fn read(content: &Arc<[u8]>) -> Result<Length, Damage> {
    let mut reader = open(content)?;
    let track = reader
        .default_track(TrackType::Audio)
        .ok_or("it has no sound")?;
    let id = track.id;
    let promised = track.duration.map_or(0, |duration| duration.get());
    let mut packets = 0;
    let mut found = 0u64;
    loop {
        match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => {
                packets += 1;
                found = found.saturating_add(packet.block_dur().get());
            }
            Ok(Some(_)) => {}
            Ok(None) | Err(AudioError::ResetRequired) => break,
            Err(error) => return Err(error.into()),
        }
    }
    if packets == 0 {
        return Err("it has no sound".into());
    }
    Ok(Length { found, promised })
}

fn open(content: &Arc<[u8]>) -> Result<Box<dyn FormatReader>, AudioError> {
    let file = Box::new(Cursor::new(Arc::clone(content)));
    symphonia::default::get_probe().probe(
        &Default::default(),
        MediaSourceStream::new(file, Default::default()),
        Default::default(),
        Default::default(),
    )
}
