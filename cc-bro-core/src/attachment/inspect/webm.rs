//! Whether a WebM file is whole, and whether it has only sound.
//!
//! The file is a tree of elements, each an ID, a size and data. A browser's recorder cannot go back
//! to fill in sizes, so it leaves those of the segment and of each cluster unknown.

use super::{CUT_SHORT, Damage};

const SEGMENT: u64 = 0x1853_8067;
const TRACKS: u64 = 0x1654_AE6B;
const TRACK: u64 = 0xAE;
const TRACK_TYPE: u64 = 0x83;
const CLUSTER: u64 = 0x1F43_B675;
const BLOCK_GROUP: u64 = 0xA0;
const SIMPLE_BLOCK: u64 = 0xA3;

const AUDIO_TRACK: &[u8] = &[2];

#[derive(Default)]
struct Summary {
    audio_tracks: usize,
    other_tracks: usize,
    blocks: usize,
    is_cut: bool,
}

pub(super) fn has_only_sound(content: &[u8]) -> bool {
    let summary = summarize(content);
    summary.audio_tracks > 0 && summary.other_tracks == 0
}

pub(super) fn check(content: &[u8]) -> Result<(), Damage> {
    let summary = summarize(content);
    if summary.is_cut {
        return Err(CUT_SHORT.into());
    }
    if summary.blocks == 0 {
        return Err("it has no recording".into());
    }
    Ok(())
}

/// Reads the elements in the order of the file, entering those that hold tracks and blocks.
fn summarize(content: &[u8]) -> Summary {
    let mut summary = Summary::default();
    let mut rest = content;
    while !rest.is_empty() {
        let Some((id, size, data)) = header(rest) else {
            summary.is_cut = true;
            break;
        };
        let body = size.and_then(|size| data.get(..size));
        if matches!(id, SEGMENT | TRACKS | TRACK | CLUSTER) {
            summary.is_cut |= size.is_some() && body.is_none();
            rest = match body {
                // What follows the segment is no part of the recording.
                Some(segment) if id == SEGMENT => segment,
                _ => data,
            };
            continue;
        }
        let Some(body) = body else {
            summary.is_cut = true;
            break;
        };
        match id {
            TRACK_TYPE if body == AUDIO_TRACK => summary.audio_tracks += 1,
            TRACK_TYPE => summary.other_tracks += 1,
            SIMPLE_BLOCK | BLOCK_GROUP => summary.blocks += 1,
            _ => {}
        }
        rest = &data[body.len()..];
    }
    summary
}

/// An element's ID, its size if that is known, and what follows them.
fn header(bytes: &[u8]) -> Option<(u64, Option<usize>, &[u8])> {
    let (id, _, rest) = number(bytes)?;
    let (marked_size, width, rest) = number(rest)?;
    let all_ones = (1 << (7 * width)) - 1;
    let size = marked_size & all_ones;
    if size == all_ones {
        return Some((id, None, rest));
    }
    Some((id, Some(usize::try_from(size).ok()?), rest))
}

/// A number whose first set bit marks its width in bytes. Gives it with that bit, and its width.
fn number(bytes: &[u8]) -> Option<(u64, usize, &[u8])> {
    let width = bytes.first()?.leading_zeros() as usize + 1;
    if width > 8 {
        return None;
    }
    let (digits, rest) = bytes.split_at_checked(width)?;
    let value = digits
        .iter()
        .fold(0, |value, digit| value << 8 | u64::from(*digit));
    Some((value, width, rest))
}
