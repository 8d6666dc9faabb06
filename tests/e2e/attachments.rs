//! A file either reaches the model, as the real CLI sent it, or is refused.

use cc_bro_tests::media::{self, ImageFormat};
use cc_bro_tests::{Ran, World, tools};
use serde_json::json;

const MIB: usize = 1 << 20;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(tools::workspace().join("tests/fixtures").join(name)).unwrap()
}

fn copies(world: &World) -> String {
    world.sh("find ~/.cc-bro -path '*attachments/*'")
}

/// Sends every format, and returns the names of those that arrived.
pub fn arrivals(world: &World, options: &str) -> String {
    let images = [
        ("png", ImageFormat::Png),
        ("jpg", ImageFormat::Jpeg),
        ("gif", ImageFormat::Gif),
        ("webp", ImageFormat::WebP),
    ];
    let images = images
        .into_iter()
        .chain([("bmp", ImageFormat::Bmp), ("tiff", ImageFormat::Tiff)]);
    let mut files: Vec<(&str, Vec<u8>)> = images
        .map(|(name, format)| (name, media::image(format)))
        .collect();
    files.extend(
        ["mp3", "m4a", "ogg", "webm", "flac", "aac"]
            .map(|name| (name, fixture(&format!("tone.{name}")))),
    );
    files.extend([
        ("wav", media::wav(4000)),
        ("pdf", media::pdf()),
        ("mp4", fixture("film.mp4")),
    ]);
    files.extend([
        ("heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic".to_vec()),
        ("svg", b"<svg xmlns='http://www.w3.org/2000/svg'/>".to_vec()),
    ]);
    let name = format!("t{}", fastrand::u32(..));
    let arrives = |(format, content): &(&str, Vec<u8>)| {
        // The name says nothing true about the content.
        let file = format!(
            "a, b é {format}{}",
            if format.len() == 3 && *format != "wav" {
                ".JPG"
            } else {
                ""
            }
        );
        world.write(format!("../{file}"), content);
        world.model.clear();
        let ran = Ran::of(world.spawn(&format!("say {name} look --attach '../{file}' {options}")));
        if ran.code == 2 {
            assert_eq!(
                (
                    ran.json(2)["error"]["kind"].take(),
                    world.model.requests().len()
                ),
                (json!("unsupported_input"), 0),
                "{ran:?}"
            );
            return false;
        }
        ran.json(0);
        let [received] = world
            .model
            .last()
            .media
            .try_into()
            .unwrap_or_else(|_| panic!("{format} was dropped"));
        let same_picture = || {
            image::load_from_memory(content).unwrap().to_rgb8()
                == image::load_from_memory(&received.bytes).unwrap().to_rgb8()
        };
        assert!(
            received.bytes == *content || same_picture(),
            "{format} was altered"
        );
        true
    };
    files
        .into_iter()
        .filter(arrives)
        .map(|(format, _)| format)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_format_arrives_through_codex_or_is_refused() {
    let world = World::allowing("codex");
    assert_eq!(
        arrivals(&world, "--model gpt-6.3-astra"),
        "png jpg gif webp mp3 m4a ogg webm wav"
    );
    assert_eq!(arrivals(&world, "--model gpt-5.5"), "png jpg gif webp");
    world.refused(
        "say t x --attach '../a, b é flac'",
        &["would silently drop audio/flac", "audio/wav"],
    );
    world.refused(
        "say t x --attach '../a, b é heic'",
        &["would silently drop image/heif", "image/png"],
    );
    world.refused(
        "say t x --attach '../a, b é wav' --model gpt-5.5",
        &["the model gpt-5.5 does not", "--model gpt-6.3-astra"],
    );
    world.refused(
        "say t x --attach '../a, b é pdf.JPG'",
        &["the codex transport cannot carry pdf"],
    );
    crate::codex::break_app_server(&world);
    assert_eq!(arrivals(&world, ""), "png jpg gif webp");
}

#[test]
fn every_format_arrives_through_pi_or_is_refused() {
    let world = World::allowing("pi:local");
    assert_eq!(arrivals(&world, "--model sight"), "png jpg gif webp bmp");
    assert_eq!(arrivals(&world, "--model plain"), "");
}

#[test]
fn a_queued_attachment_does_not_depend_on_its_original() {
    let mut world = World::allowing("codex");
    let png = media::image(ImageFormat::Png);
    let wav = media::wav(1000);
    world.write("sub/a.png", &png);
    world.write("sub/b.wav", &wav);
    world.dir.push("sub");
    world.ok("say t '[[hold a]]' --bg");
    let receipt = world.ok("say t '[[fail 400 1]]' --attach a.png --attach b.wav --bg");
    assert_eq!(
        (&receipt["outcome"], &receipt["reason"]),
        (
            &json!("queued"),
            &json!("attachments wait for the next turn")
        )
    );
    world.sh("echo overwritten > a.png; rm b.wav");
    world.model.open("a");
    for (code, command) in [(1, "wait t"), (0, "retry t")] {
        world.exits(code, command);
        assert!(
            world
                .model
                .last()
                .media
                .iter()
                .map(|file| &file.bytes)
                .eq([&png, &wav])
        );
    }
}

#[test]
fn what_is_not_a_whole_file_is_refused_and_leaves_no_copy() {
    let world = World::allowing("codex");
    world.write("good.png", media::image(ImageFormat::Png));
    world.sh(": > empty; mkdir dir; mkfifo pipe; echo words > text.wav");
    let odd = [
        ("missing", "No such file"),
        ("empty", "empty"),
        ("dir", "directory"),
        ("pipe", "pipe"),
        ("/dev/zero", "device"),
        ("text.wav", "not an image"),
    ];
    for (file, cause) in odd {
        world.refused(
            &format!("say t x --attach good.png --attach {file}"),
            &[file, cause],
        );
    }
    let images = [
        ImageFormat::Png,
        ImageFormat::Jpeg,
        ImageFormat::Gif,
        ImageFormat::WebP,
    ]
    .map(media::image);
    let sounds = ["mp3", "m4a", "ogg", "webm"].map(|name| fixture(&format!("tone.{name}")));
    for (index, whole) in images
        .into_iter()
        .chain(sounds)
        .chain([media::wav(40_000), media::pdf()])
        .enumerate()
    {
        world.write(format!("cut{index}"), &whole[..whole.len() * 3 / 4]);
        world.refused(
            &format!("say t x --attach good.png --attach cut{index}"),
            &["cannot attach cut"],
        );
    }
    world.refused(
        "say t x --attach good.png --worktree --model nothing",
        &["no model"],
    );
    assert_eq!(
        (copies(&world), world.ok("ls"), world.model.requests().len()),
        (String::new(), json!({"tickets": []}), 0)
    );
}

#[test]
fn the_limits_are_exact() {
    let world = World::allowing("codex");
    for (name, bytes) in [
        ("small", 100),
        ("20", 20 * MIB),
        ("20+", 20 * MIB + 1),
        ("12", 12 * MIB),
        ("12+", 12 * MIB + 1),
    ] {
        world.write(format!("../{name}"), media::wav(bytes));
    }
    std::fs::File::create(world.path("sparse"))
        .unwrap()
        .set_len(10 << 30)
        .unwrap();
    world.refused("say t x --attach ../20+", &["20 MiB"]);
    world.refused("say t x --attach ../sparse", &["20 MiB"]);
    world.refused("say t x --attach ../20 --attach ../12+", &["32 MiB"]);
    world.refused(
        &format!("say t x {}", "--attach ../small ".repeat(9)),
        &["limit of 8"],
    );
    assert_eq!(copies(&world), "");
    let sizes = || {
        world
            .model
            .last()
            .media
            .iter()
            .map(|file| file.bytes.len())
            .collect::<Vec<_>>()
    };
    world.ok(&format!("say t x {}", "--attach ../small ".repeat(8)));
    assert_eq!(sizes(), [100; 8]);
    world.ok("say u x --attach ../20 --attach ../12");
    assert_eq!(sizes(), [20 * MIB, 12 * MIB]);
}

#[test]
fn the_catalog_cannot_vouch_for_audio_that_codex_would_drop() {
    let world = World::allowing("codex");
    world.edit(
        "../home/.codex/config.toml",
        "model_provider",
        "model = \"gemini-3.8-flash\"\nmodel_provider",
    );
    assert_eq!(arrivals(&world, "--effort high"), "png jpg gif webp");
}

#[test]
fn a_retry_checks_its_attachments_again() {
    let world = World::allowing("pi:local");
    world.write("a.png", media::image(ImageFormat::Png));
    world.exits(1, "say t '[[fail 400 1]]' --attach a.png");
    world.write(
        "../home/.pi/agent/settings.json",
        r#"{"images": {"blockImages": true}}"#,
    );
    world.refused("retry t", &["cannot carry image"]);
}

#[test]
fn a_browsers_recording_arrives_as_it_is() {
    let world = World::allowing("codex");
    let recording = fixture("browser-recording.webm");
    world.write("note.webm", &recording);
    world.ok("say t listen --attach note.webm --model gpt-6.3-astra");
    assert_eq!(world.model.last().media[0].bytes, recording);

    let fragments = fixture("fragments.m4a");
    world.write("whole", &fragments);
    world.ok("say t listen --attach whole");
    world.write("cut", &fragments[..fragments.len() * 3 / 4]);
    world.refused("say t listen --attach cut", &["truncated"]);
}

#[test]
fn an_image_that_is_shrunk_past_reading_is_warned_of_with_its_real_size() {
    let world = World::allowing("claude,codex,pi:local");
    image::GrayImage::new(300, 15_000)
        .save(world.path("long.png"))
        .unwrap();
    world.write("../small.png", media::image(ImageFormat::Png));
    for (ticket, worker) in [("a", "claude"), ("b", "codex"), ("c", "pi:local")] {
        let files = "--attach ../long.png --attach ../small.png";
        let result = world.ok(&format!("say {ticket} look --worker {worker} {files}"));
        let [warning] = &result["warnings"].as_array().unwrap()[..] else {
            panic!("{result}");
        };
        let received = image::load_from_memory(&world.model.last().media[0].bytes).unwrap();
        let size = format!("to about {}×{}", received.width(), received.height());
        assert!(
            warning.as_str().unwrap().contains(&size),
            "{warning}: {size}"
        );
    }
}
