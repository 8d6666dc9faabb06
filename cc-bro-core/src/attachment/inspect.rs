//! Telling a file's type from its content, and whether it is whole.

use std::io::Cursor;
use std::sync::Arc;

use memchr::memmem;
use symphonia::core::errors::Error as AudioError;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;

use crate::{ErrorKind, Modality, Result};

pub(super) struct Format {
    pub modality: Modality,
    pub mime: &'static str,
    pub extension: &'static str,
}

/// What is wrong with a file's content.
type Damage = Box<dyn std::error::Error>;

pub(super) fn inspect(content: &Arc<[u8]>) -> Result<Format> {
    let format = identify(content).ok_or_else(|| {
        ErrorKind::UnsupportedInput
            .because("its content is not an image, audio, video or PDF format that cc-bro knows")
            .with_hint("For text, code or SVG, put the file in the checkout and name its path in the message.")
    })?;
    // Formats with no case here are forwarded by no transport, and are refused for that.
    let whole = match format.extension {
        "png" | "gif" | "webp" | "bmp" => decode_image(content),
        "jpg" => jpeg_ends(content).and_then(|()| decode_image(content)),
        "wav" | "mp3" | "m4a" | "ogg" | "webm" | "flac" if format.modality == Modality::Audio => {
            read_audio(content, format.extension)
        }
        "pdf" => pdf_ends(content),
        _ => Ok(()),
    };
    whole.map_err(|damage| {
        ErrorKind::Invalid
            .because(format!(
                "it is truncated or corrupt as {} ({damage})",
                format.mime
            ))
            .with_hint("Export or download the file again.")
    })?;
    Ok(format)
}

fn identify(content: &Arc<[u8]>) -> Option<Format> {
    let found = infer::get(content)?;
    let audio = |mime, extension| Format {
        modality: Modality::Audio,
        mime,
        extension,
    };
    let of = |modality| Format {
        modality,
        mime: found.mime_type(),
        extension: found.extension(),
    };
    // A container's signature does not say whether there is a picture inside.
    let sound_only =
        || open_audio(content).is_ok_and(|reader| reader.tracks().iter().all(is_audio));
    Some(match (found.matcher_type(), found.extension()) {
        (_, "pdf") => of(Modality::Pdf),
        (_, "wav") => audio("audio/wav", "wav"),
        (_, "m4a") => audio("audio/mp4", "m4a"),
        (_, "opus") => audio("audio/ogg", "ogg"),
        (_, "flac") => audio("audio/flac", "flac"),
        (_, "mp4") if sound_only() => audio("audio/mp4", "m4a"),
        (_, "webm") if sound_only() => audio("audio/webm", "webm"),
        (infer::MatcherType::Image, _) => of(Modality::Image),
        (infer::MatcherType::Audio, _) => of(Modality::Audio),
        (infer::MatcherType::Video, _) => of(Modality::Video),
        _ => return None,
    })
}

fn is_audio(track: &symphonia::core::formats::Track) -> bool {
    track.track_type() == Some(TrackType::Audio)
}

/// The decoder's default limit of 512 MiB of pixels also stops a small file that unpacks to a huge picture.
fn decode_image(content: &[u8]) -> Result<(), Damage> {
    image::ImageReader::new(Cursor::new(content))
        .with_guessed_format()?
        .decode()?;
    Ok(())
}

/// JPEG decoders fill a missing end with grey. The segments are skipped first, as a thumbnail has its own end mark.
fn jpeg_ends(content: &[u8]) -> Result<(), Damage> {
    let mut rest = content.get(2..).unwrap_or_default();
    while let [0xFF, marker, high, low, ..] = *rest {
        let length = match marker {
            0xDA => break,
            0xFF => 1,
            _ => 2 + usize::from(u16::from_be_bytes([high, low])),
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    memmem::find(rest, b"\xFF\xD9")
        .map(drop)
        .ok_or_else(|| "it has no end mark".into())
}

/// Readers accept the end mark anywhere in the last kilobyte.
fn pdf_ends(content: &[u8]) -> Result<(), Damage> {
    let end = &content[content.len().saturating_sub(1024)..];
    let whole =
        memmem::find(end, b"%%EOF").is_some() && memmem::rfind(content, b"startxref").is_some();
    if whole {
        Ok(())
    } else {
        Err("it has no end mark".into())
    }
}

fn open_audio(content: &Arc<[u8]>) -> Result<Box<dyn FormatReader>, AudioError> {
    let source = MediaSourceStream::new(
        Box::new(Cursor::new(Arc::clone(content))),
        Default::default(),
    );
    symphonia::default::get_probe().probe(
        &Default::default(),
        source,
        Default::default(),
        Default::default(),
    )
}

/// Reads every packet, and compares their length with what the header promises.
fn read_audio(content: &Arc<[u8]>, extension: &str) -> Result<(), Damage> {
    let mut reader = open_audio(content)?;
    let track = reader
        .default_track(TrackType::Audio)
        .ok_or("it has no sound")?;
    let (id, promised) = (track.id, track.duration.map(|duration| duration.get()));
    // A recorder that writes to a pipe cannot know the length, and promises the most.
    let streamed =
        extension == "wav" && matches!(content.get(4..8), Some([_, _, _, 0x7F | 0x80 | 0xFF]));
    let (mut packets, mut found) = (0, 0u64);
    loop {
        match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => {
                packets += 1;
                found = found.saturating_add(packet.block_dur().get());
            }
            Ok(Some(_)) => {}
            Ok(None) | Err(AudioError::ResetRequired) => break,
            Err(AudioError::IoError(_)) if streamed => break,
            Err(error) => return Err(error.into()),
        }
    }
    // Without a header, an MP3's length is an estimate; WebM need not give the length of each packet.
    let exact = !streamed && extension != "webm" && (extension != "mp3" || has_mp3_header(content));
    match promised {
        _ if packets == 0 => Err("it has no sound".into()),
        Some(promised) if exact && found < promised - promised / 100 => {
            Err("it is shorter than it says".into())
        }
        _ => Ok(()),
    }
}

fn has_mp3_header(content: &[u8]) -> bool {
    [b"Xing", b"Info"]
        .iter()
        .any(|tag| memmem::find(content, &[&[0; 8], &tag[..]].concat()).is_some())
}
