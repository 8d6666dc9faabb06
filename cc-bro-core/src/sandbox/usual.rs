//! The places where a CLI that declares nothing most likely keeps its state.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::pattern::expand;
use crate::Env;
use crate::sync::lock;

/// The directories that were made on a guess, each with the number of hosts that use it.
static GUESSED: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

/// `~/.NAME`, and `NAME` under the XDG directories.
///
/// A confined CLI cannot create them, so missing ones are made for it. Those that it leaves empty
/// are removed when the last host that uses them is dropped.
#[derive(Debug)]
pub(super) struct UsualPlaces(pub Vec<PathBuf>);

impl UsualPlaces {
    pub fn new(program: &str, env: &Env) -> Self {
        let name = program.rsplit('/').next().unwrap_or_default();
        let mut places: Vec<PathBuf> = ["CONFIG", "DATA", "STATE", "CACHE"]
            .iter()
            .filter_map(|kind| expand(&format!("$XDG_{kind}_HOME/{name}"), env))
            .collect();
        let mut guessed = lock(&GUESSED);
        // A CLI that follows XDG may take a new dot directory for an older kind of installation.
        let follows_xdg = places
            .iter()
            .any(|place| place.exists() && !guessed.contains_key(place));
        let dot_dir = expand(&format!("~/.{name}"), env);
        places.extend(dot_dir.filter(|dir| dir.exists() || !follows_xdg));
        places.retain(|place| place.is_absolute());
        for place in &places {
            if !place.exists() || guessed.contains_key(place) {
                super::rules::create_dir(place);
                *guessed.entry(place.clone()).or_default() += 1;
            }
        }
        Self(places)
    }
}

impl Drop for UsualPlaces {
    fn drop(&mut self) {
        let mut guessed = lock(&GUESSED);
        for place in &self.0 {
            let Some(users) = guessed.get_mut(place) else {
                continue;
            };
            *users -= 1;
            if *users == 0 {
                guessed.remove(place);
                // This fails, as it should, if the CLI has put anything there.
                let _ = std::fs::remove_dir(place);
            }
        }
    }
}
