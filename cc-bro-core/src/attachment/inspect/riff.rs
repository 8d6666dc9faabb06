//! Whether a WAV or a WebP file is whole. Both are RIFF files: a list of named chunks with sizes.

use super::{CUT_SHORT, Damage};

/// A recorder that writes to a pipe cannot know the size, and promises about the most that fits.
const STREAMED_SIZE: u64 = 0x7F00_0000;

struct Chunk<'a> {
    name: &'a [u8],
    size: u64,
    /// The file from this chunk's data to its end.
    rest: &'a [u8],
}

fn chunk_at(bytes: &[u8]) -> Option<Chunk<'_>> {
    let (name, rest) = bytes.split_at_checked(4)?;
    let (size, rest) = rest.split_first_chunk()?;
    Some(Chunk {
        name,
        size: u32::from_le_bytes(*size).into(),
        rest,
    })
}

fn chunks(content: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::successors(content.get(12..).and_then(chunk_at), |chunk| {
        let padded = usize::try_from(chunk.size.next_multiple_of(2)).ok()?;
        chunk_at(chunk.rest.get(padded..)?)
    })
}

/// RF64 and BW64 are WAV with room for larger sizes. Recorders use them for files of any size.
pub(super) fn is_wav(content: &[u8]) -> bool {
    matches!(content.get(..4), Some(b"RIFF" | b"RF64" | b"BW64"))
        && content.get(8..12) == Some(b"WAVE")
}

pub(super) fn check_wav(content: &[u8]) -> Result<(), Damage> {
    let find = |name: &[u8]| chunks(content).find(|chunk| chunk.name == name);
    let data = find(b"data").ok_or("it has no sound")?;
    let has_format = find(b"fmt ").is_some_and(|format| {
        let has_channels = format.rest.get(2..4).is_some_and(|count| count != [0, 0]);
        format.size >= 14 && has_channels
    });
    if !has_format {
        return Err("it does not say how its sound is encoded".into());
    }
    let (file_size, promised) = match find(b"ds64") {
        Some(sizes) => match sizes.rest.as_chunks().0 {
            [file, data, ..] => (u64::from_le_bytes(*file), u64::from_le_bytes(*data)),
            _ => return Err(CUT_SHORT.into()),
        },
        None => (chunk_at(content).ok_or(CUT_SHORT)?.size, data.size),
    };
    let found = data.rest.len() as u64;
    // Other recorders leave the sizes of an empty file in the header.
    let is_unfilled = promised == 0 && file_size.saturating_add(8) < content.len() as u64;
    let is_streamed = is_unfilled || promised >= STREAMED_SIZE;
    if found == 0 || (promised == 0 && !is_streamed) {
        return Err("it has no sound".into());
    }
    // Some count their header as sound.
    if !is_streamed && found < promised - promised / 100 {
        return Err(CUT_SHORT.into());
    }
    Ok(())
}

/// The outer size covers every frame of an animation.
pub(super) fn check_webp(content: &[u8]) -> Result<(), Damage> {
    let file = chunk_at(content).ok_or(CUT_SHORT)?;
    // The last byte may be padding, which some encoders leave out.
    if (file.rest.len() as u64) + 1 < file.size {
        return Err(CUT_SHORT.into());
    }
    Ok(())
}
