//! Files with random content, which a model can name only if it has received them.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};

use crate::token::random_word;
use crate::{ErrorKind, Modality, Result, ResultExt};

const COLOURS: [(&str, [u8; 3]); 6] = [
    ("red", [255, 0, 0]),
    ("green", [0, 160, 0]),
    ("blue", [0, 0, 255]),
    ("yellow", [255, 255, 0]),
    ("black", [0, 0, 0]),
    ("purple", [128, 0, 160]),
];

const SQUARES: usize = 8;

/// Each square sits in a white cell of this size.
const CELL: u32 = 100;

pub(crate) struct Sample {
    pub content: Vec<u8>,
    pub question: &'static str,
    /// The words that a right answer holds, in order.
    pub answer: Vec<String>,
}

pub(crate) fn generate(kind: Modality) -> Result<Sample> {
    match kind {
        Modality::Image => squares(),
        Modality::Pdf => Ok(page()),
        other => Err(ErrorKind::UnsupportedInput
            .because(format!("a trial cannot prove a route for {other}"))),
    }
}

/// Neighbours differ, so that they are easy to count. That leaves 468,750 rows to guess from.
fn squares() -> Result<Sample> {
    let random = blake3::hash(uuid::Uuid::new_v4().as_bytes());
    let step = |index: &mut usize, byte: &u8| {
        *index += 1 + usize::from(*byte) % (COLOURS.len() - 1);
        Some(COLOURS[*index % COLOURS.len()])
    };
    let row: Vec<_> = random.as_bytes()[1..=SQUARES]
        .iter()
        .scan(usize::from(random.as_bytes()[0]), step)
        .collect();
    let inside = |position: u32| (10..CELL - 10).contains(&(position % CELL));
    let picture = RgbImage::from_fn(CELL * SQUARES as u32, CELL, |x, y| {
        Rgb(if inside(x) && inside(y) {
            row[(x / CELL) as usize].1
        } else {
            [255; 3]
        })
    });
    let mut png = Cursor::new(Vec::new());
    picture
        .write_to(&mut png, ImageFormat::Png)
        .or_fail(ErrorKind::Internal, "cannot draw the sample")?;
    Ok(Sample {
        content: png.into_inner(),
        question: "Use no tools. The attached image shows a row of squares. Name the colour of \
                   each, from left to right, using only these words: red, green, blue, yellow, \
                   black, purple.",
        answer: row.iter().map(|(name, _)| (*name).to_owned()).collect(),
    })
}

/// The smallest valid PDF with one line of text.
fn page() -> Sample {
    let code = random_word("CODE");
    let drawing = format!("BT /F1 24 Tf 40 100 Td ({code}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 400 200] /Contents 4 0 R \
         /Resources << /Font << /F1 5 0 R >> >> >>"
            .to_owned(),
        format!(
            "<< /Length {} >>\nstream\n{drawing}\nendstream",
            drawing.len()
        ),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>".to_owned(),
    ];
    let mut body = "%PDF-1.4\n".to_owned();
    let mut table = "xref\n0 6\n0000000000 65535 f \n".to_owned();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", body.len());
        body += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let content = format!(
        "{body}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        body.len()
    );
    Sample {
        content: content.into_bytes(),
        question: "Use no tools. Reply with only the code in the attached PDF.",
        answer: vec![code],
    }
}
