use std::io::Cursor;

use image::{ImageFormat, RgbaImage};
use proptest::prelude::*;

use super::*;

fn verdict(content: &[u8]) -> Result<&'static str, ErrorKind> {
    let format = inspect(&content.into()).map_err(|error| error.kind)?;
    Ok(format.mime)
}

/// The file is taken whole, and refused wherever it is cut after `header` bytes, `spare` aside.
#[track_caller]
fn assert_judged_whole(content: &[u8], mime: &str, header: usize, spare: &[usize]) {
    assert_eq!(verdict(content), Ok(mime));
    let taken: Vec<usize> = (header..content.len())
        .filter(|length| verdict(&content[..*length]).is_ok())
        .collect();
    assert_eq!(taken, spare, "of {} bytes", content.len());
}

fn still(format: ImageFormat) -> Vec<u8> {
    let picture = RgbaImage::from_fn(8, 8, |x, y| [x as u8 * 30, y as u8 * 30, 0, 255].into());
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn chunk(name: &str, data: &[u8]) -> Vec<u8> {
    let size = (data.len() as u32).to_le_bytes();
    [name.as_bytes(), &size, data, &[0][..data.len() % 2]].concat()
}

fn animated_webp() -> Vec<u8> {
    let size = [7, 0, 0, 7, 0, 0];
    let picture = &still(ImageFormat::WebP)[12..];
    let frame = chunk(
        "ANMF",
        &[&[0; 6], &size[..], &[100, 0, 0, 0], picture].concat(),
    );
    let header = chunk("VP8X", &[&[2, 0, 0, 0], &size[..]].concat());
    let parts = [
        b"WEBP".to_vec(),
        header,
        chunk("ANIM", &[0; 6]),
        frame.repeat(3),
    ];
    chunk("RIFF", &parts.concat())
}

fn wav(signature: &str, sizes: &[u8], data_size: u32, data: &[u8]) -> Vec<u8> {
    let format = chunk("fmt ", b"\x01\0\x01\0\x40\x1F\0\0\x40\x1F\0\0\x01\0\x08\0");
    let parts = [
        b"WAVE",
        sizes,
        &format,
        b"data",
        &data_size.to_le_bytes(),
        data,
    ];
    chunk(signature, &parts.concat())
}

fn rf64(data: &[u8]) -> Vec<u8> {
    let sizes = [72 + data.len() as u64, data.len() as u64, data.len() as u64];
    let sizes = [sizes.map(u64::to_le_bytes).as_flattened(), &[0; 4]].concat();
    wav("RF64", &chunk("ds64", &sizes), u32::MAX, data)
}

/// As a browser records it: the segment and the clusters have no size.
fn streamed_webm(track_types: &[u8]) -> Vec<u8> {
    let mut file = b"\x1A\x45\xDF\xA3\x87\x42\x82\x84webm\x18\x53\x80\x67\xFF".to_vec();
    file.extend([0x16, 0x54, 0xAE, 0x6B, 0x80 + 5 * track_types.len() as u8]);
    for kind in track_types {
        file.extend([0xAE, 0x83, 0x83, 0x81, *kind]);
    }
    for _ in 0..2 {
        file.extend(b"\x1F\x43\xB6\x75\xFF\xA3\x41\x00");
        file.extend([0x55; 256]);
    }
    file
}

const PDF: &str = "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\nstartxref\n9\n%%EOF";

#[test]
fn every_frame_of_an_animation_must_be_there() {
    let webp = animated_webp();
    assert_judged_whole(&webp, "image/webp", 12, &[webp.len() - 1]);

    // The palette ends where the frame's control extension begins.
    let gif = still(ImageFormat::Gif);
    let frame_start = memchr::memmem::find(&gif, b"\x21\xF9\x04").unwrap();
    let frame = &gif[frame_start..gif.len() - 1];
    let two_frames = [&gif[..frame_start], frame, frame, b";"].concat();
    let whole_frames = [gif.len() - 1, two_frames.len() - 1];
    assert_judged_whole(&two_frames, "image/gif", 6, &whole_frames);
}

#[test]
fn a_png_may_have_anything_after_its_end() {
    let png = still(ImageFormat::Png);
    assert_eq!(verdict(&[&png[..], &[7; 3000]].concat()), Ok("image/png"));
    assert_eq!(verdict(&png[..png.len() - 20]), Err(ErrorKind::Invalid));
}

#[test]
fn rf64_is_wav() {
    assert_judged_whole(&rf64(&[128; 90]), "audio/wav", 12, &[]);
}

#[test]
fn a_wav_from_a_pipe_has_no_size_but_must_have_sound() {
    assert_eq!(
        verdict(&wav("RIFF", &[], u32::MAX, &[128; 90])),
        Ok("audio/wav")
    );
    let unfilled = [wav("RIFF", &[], 0, &[]), vec![128; 90]].concat();
    assert_eq!(verdict(&unfilled), Ok("audio/wav"));
    let only_a_title = wav("RIFF", &[], 0, &chunk("LIST", b"INFO"));
    assert_eq!(verdict(&only_a_title), Err(ErrorKind::Invalid));
}

#[test]
fn a_streamed_webm_may_end_after_any_whole_block() {
    let webm = streamed_webm(&[2]);
    let first_block_end = webm.len() - 264;
    assert_judged_whole(
        &webm,
        "audio/webm",
        4,
        &[first_block_end, first_block_end + 5],
    );
    assert_eq!(verdict(&streamed_webm(&[1, 2])), Ok("video/webm"));
}

#[test]
fn a_pdf_may_have_anything_but_more_of_itself_after_its_end_mark() {
    for after in [
        "\0".repeat(5000),
        "\r\n<html>1 0 objects</html>".repeat(200),
    ] {
        let pdf = format!("\u{feff}{PDF}{after}");
        assert_eq!(verdict(pdf.as_bytes()), Ok("application/pdf"));
    }
    let updated = format!("{PDF}\n2 0 obj\n<< >>\nendobj\nstartxref\n64\n%%EOF");
    let before_the_update: Vec<usize> = (PDF.len()..PDF.len() + "\n2 0 obj".len()).collect();
    assert_judged_whole(updated.as_bytes(), "application/pdf", 5, &before_the_update);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_damage_is_a_panic(
        sample in 0..5usize,
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
    ) {
        let mut content = match sample {
            0 => animated_webp(),
            1 => still(ImageFormat::Gif),
            2 => still(ImageFormat::Png),
            3 => rf64(&[128; 20]),
            _ => streamed_webm(&[2]),
        };
        for (place, byte) in damage {
            *place.get_mut(&mut content) = byte;
        }
        let kind = verdict(&content).err();
        prop_assert!(matches!(kind, None | Some(ErrorKind::Invalid | ErrorKind::UnsupportedInput)));
    }
}
