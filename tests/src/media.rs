//! Files to attach, and the scripted model's eyes.

use std::io::Cursor;

pub use image::ImageFormat;

/// A small picture in this format.
pub fn image(format: ImageFormat) -> Vec<u8> {
    let picture = image::RgbImage::from_fn(48, 32, |x, y| {
        image::Rgb([x as u8 * 5, y as u8 * 7, (x * y) as u8])
    });
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// A valid WAV file of exactly this many bytes.
pub fn wav(bytes: usize) -> Vec<u8> {
    let word = |number: usize| u32::try_from(number).unwrap().to_le_bytes();
    let format = [&[1, 0, 1, 0], &word(8000), &word(8000), &[1, 0, 8, 0]]
        .map(|field| field.as_slice())
        .concat();
    let mut file = [
        b"RIFF",
        &word(bytes - 8)[..],
        b"WAVEfmt ",
        &word(16),
        &format,
        b"data",
        &word(bytes - 44),
    ]
    .concat();
    file.resize(bytes, 128);
    file
}

/// The start and the end of a PDF, which is all that anything here looks at.
pub fn pdf() -> Vec<u8> {
    b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\nstartxref\n9\n%%EOF\n".to_vec()
}

/// Answers a trial's question from the bytes that arrived, as a model with eyes would.
pub fn describe_sample(question: &str, file: &[u8]) -> Option<String> {
    if question.contains("attached PDF") {
        return crate::script::code(&String::from_utf8_lossy(file)).map(Into::into);
    }
    let picture = image::load_from_memory(file)
        .ok()
        .filter(|_| question.contains("row of squares"))?
        .to_rgb8();
    let name = |x: u32| match picture
        .get_pixel(x, picture.height() / 2)
        .0
        .map(|channel| channel > 100)
    {
        [true, false, false] => "red",
        [false, true, false] => "green",
        [false, false, true] => "blue",
        [true, true, false] => "yellow",
        [true, false, true] => "purple",
        _ => "black",
    };
    Some(
        (picture.height() / 2..picture.width())
            .step_by(picture.height() as usize)
            .map(name)
            .collect::<Vec<_>>()
            .join(", "),
    )
}
