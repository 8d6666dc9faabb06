//! Whether an image is whole.
//!
//! A decoder reads only an animation's first frame. The rest is checked by its structure, which
//! costs little however many frames there are.

use std::io::Cursor;

use memchr::memmem;

use super::{CUT_SHORT, Damage};

const NO_END_MARK: &str = "it has no end mark";

/// The decoder's limit of 512 MiB of pixels also stops a small file that unpacks to a huge picture.
pub(super) fn decode(content: &[u8]) -> Result<(), Damage> {
    image::ImageReader::new(Cursor::new(content))
        .with_guessed_format()?
        .decode()?;
    Ok(())
}

/// Each chunk is a length, a name, the data and a checksum.
pub(super) fn check_png(content: &[u8]) -> Result<(), Damage> {
    let mut rest = content.get(8..).unwrap_or_default();
    let mut is_animated = false;
    while let Some((length, chunk)) = rest.split_first_chunk() {
        if chunk.starts_with(b"IEND") {
            return decode(content);
        }
        is_animated |= chunk.starts_with(b"acTL");
        let length = (u32::from_be_bytes(*length) as usize).saturating_add(8);
        rest = chunk.get(length..).ok_or(CUT_SHORT)?;
    }
    // A still picture that lacks only its end mark has lost nothing.
    if is_animated {
        return Err(NO_END_MARK.into());
    }
    decode(content)
}

/// JPEG decoders fill a missing end with grey. The segments are skipped first, as a thumbnail has
/// an end mark of its own.
pub(super) fn check_jpeg(content: &[u8]) -> Result<(), Damage> {
    const START_OF_SCAN: u8 = 0xDA;
    let mut rest = content.get(2..).unwrap_or_default();
    while let [0xFF, marker, high, low, ..] = *rest {
        let length = match marker {
            START_OF_SCAN => break,
            0xFF => 1,
            _ => 2 + usize::from(u16::from_be_bytes([high, low])),
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    memmem::find(rest, b"\xFF\xD9").ok_or(NO_END_MARK)?;
    decode(content)
}

pub(super) fn check_gif(content: &[u8]) -> Result<(), Damage> {
    skip_gif_blocks(content).ok_or(CUT_SHORT)?;
    decode(content)
}

/// `None` if the file ends within a block, or before the frame that an extension announces.
fn skip_gif_blocks(content: &[u8]) -> Option<()> {
    const EXTENSION: u8 = 0x21;
    const FRAME: u8 = 0x2C;
    let palette_bytes = |flags: u8| {
        if flags & 0x80 == 0 {
            0
        } else {
            6 << (flags & 7)
        }
    };
    let mut rest = content.get(13 + palette_bytes(*content.get(10)?)..)?;
    let mut last = EXTENSION;
    loop {
        let header = match rest.first() {
            Some(&EXTENSION) => 2,
            Some(&FRAME) => 11 + palette_bytes(*rest.get(9)?),
            None if last == EXTENSION => return None,
            // The end mark, which some encoders leave out.
            _ => return Some(()),
        };
        last = rest[0];
        rest = rest.get(header..)?;
        loop {
            let (length, data) = rest.split_first()?;
            rest = data.get(usize::from(*length)..)?;
            if *length == 0 {
                break;
            }
        }
    }
}
