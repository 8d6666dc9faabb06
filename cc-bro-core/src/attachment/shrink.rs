//! Noticing that a CLI will scale an image down until it cannot be read.

use super::Attachment;
use crate::transport::Descriptor;
use crate::{Event, Live};

/// Below this share of its size, ordinary text in a screenshot is lost.
const READABLE_SCALE: f64 = 0.5;

/// An image whose shorter side keeps this many pixels was large, rather than long.
const READABLE_SIDE: u32 = 1000;

/// Warns of each of `files` that `worker` would make unreadable.
pub(crate) async fn warn_of_shrinking(worker: &Descriptor, files: &[Attachment], live: &mut Live) {
    let Some(max_side) = worker.max_image_side else {
        return;
    };
    for file in files {
        if let Some((width, height)) = dimensions(file).await
            && let Some((new_width, new_height)) = unreadable_size(width, height, max_side)
        {
            live.emit(Event::warning(format!(
                "{} shrinks {} from {width}×{height} to about {new_width}×{new_height}, which \
                 may be too small to read; crop it, or send it in parts",
                worker.id, file.name
            )));
        }
    }
}

/// The size at which an image reaches the model, if that is too small to read.
fn unreadable_size(width: u32, height: u32, max_side: u32) -> Option<(u32, u32)> {
    let scale = f64::from(max_side) / f64::from(width.max(height));
    let scaled = |side: u32| (f64::from(side) * scale).round().max(1.0) as u32;
    if scale >= READABLE_SCALE || scaled(width.min(height)) >= READABLE_SIDE {
        return None;
    }
    Some((scaled(width), scaled(height)))
}

/// Only the image's header is read.
#[cfg(feature = "attachments")]
async fn dimensions(file: &Attachment) -> Option<(u32, u32)> {
    if file.modality != crate::Modality::Image {
        return None;
    }
    let path = file.path.clone();
    // A copy that cannot be read fails the turn when the transport sends it.
    let read = tokio::task::spawn_blocking(move || image::image_dimensions(path).ok());
    read.await.ok()?
}

/// Without decoders, no attachment can have been made.
#[cfg(not(feature = "attachments"))]
fn dimensions(_: &Attachment) -> std::future::Ready<Option<(u32, u32)>> {
    std::future::ready(None)
}

#[cfg(test)]
mod tests {
    use super::unreadable_size;

    #[test]
    fn a_long_image_becomes_unreadable_and_a_large_one_does_not() {
        assert_eq!(unreadable_size(1440, 30_000, 2000), Some((96, 2000)));
        assert_eq!(unreadable_size(5000, 200, 2000), Some((2000, 80)));
        for (width, height) in [(16, 16), (1170, 2532), (5120, 2880), (8000, 6000)] {
            assert_eq!(unreadable_size(width, height, 2000), None);
        }
    }
}
