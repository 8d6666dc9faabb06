//! Telling a file's type from its content, and whether it is whole.

mod pdf;
mod picture;
mod riff;
mod sound;
#[cfg(test)]
mod tests;
mod webm;

use std::sync::Arc;

use infer::MatcherType;

use crate::{ErrorKind, Modality, Result};

pub(super) struct Format {
    pub modality: Modality,
    pub mime: &'static str,
    pub extension: &'static str,
}

/// What is wrong with a file's content.
type Damage = Box<dyn std::error::Error>;

/// The damage of a file that stops in the middle of one of its parts.
const CUT_SHORT: &str = "it is shorter than it says";

pub(super) fn inspect(content: &Arc<[u8]>) -> Result<Format> {
    let format = identify(content).ok_or_else(|| {
        ErrorKind::UnsupportedInput
            .because("its content is not an image, audio, video or PDF format that cc-bro knows")
            .with_hint(
                "For text, code or SVG, put the file in the checkout and name its path in the \
                 message.",
            )
    })?;
    let checked = match format.mime {
        "image/png" => picture::check_png(content),
        "image/jpeg" => picture::check_jpeg(content),
        "image/gif" => picture::check_gif(content),
        "image/webp" => riff::check_webp(content).and_then(|()| picture::decode(content)),
        "image/bmp" => picture::decode(content),
        "audio/wav" => riff::check_wav(content),
        "audio/webm" | "video/webm" => webm::check(content),
        "audio/mpeg" => sound::check_mp3(content),
        "audio/mp4" => sound::check_mp4(content),
        "audio/ogg" | "audio/flac" => sound::check(content),
        "application/pdf" => pdf::check(content),
        // No transport forwards the other formats, and they are refused for that.
        _ => Ok(()),
    };
    checked.map_err(|damage| {
        let mime = format.mime;
        ErrorKind::Invalid
            .because(format!("it is truncated or corrupt as {mime} ({damage})"))
            .with_hint("Export or download the file again.")
    })?;
    Ok(format)
}

fn identify(content: &Arc<[u8]>) -> Option<Format> {
    let audio = |mime, extension| Format {
        modality: Modality::Audio,
        mime,
        extension,
    };
    if riff::is_wav(content) {
        return Some(audio("audio/wav", "wav"));
    }
    if sound::is_low_rate_mp3(content) {
        return Some(audio("audio/mpeg", "mp3"));
    }
    // A container's signature does not say whether there is a picture inside.
    if sound::is_mp4_with_only_sound(content) {
        return Some(audio("audio/mp4", "m4a"));
    }
    let found = infer::get(content)?;
    let of = |modality| Format {
        modality,
        mime: found.mime_type(),
        extension: found.extension(),
    };
    Some(match (found.matcher_type(), found.extension()) {
        (_, "pdf") => of(Modality::Pdf),
        (_, "m4a") => audio("audio/mp4", "m4a"),
        (_, "opus") => audio("audio/ogg", "ogg"),
        (_, "flac") => audio("audio/flac", "flac"),
        (_, "webm") if webm::has_only_sound(content) => audio("audio/webm", "webm"),
        (MatcherType::Image, _) => of(Modality::Image),
        (MatcherType::Audio, _) => of(Modality::Audio),
        (MatcherType::Video, _) => of(Modality::Video),
        _ => return None,
    })
}
