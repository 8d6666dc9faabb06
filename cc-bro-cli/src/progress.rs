//! Live steps and elapsed time on a terminal's stderr.

use std::io::IsTerminal;
use std::time::Duration;

use cc_bro_core::crew::{Happening, Update};
use cc_bro_core::{Event, StepState};
use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::one_line;
use crate::render;

/// A spinner that clears itself when dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    /// `None` unless a person is watching.
    pub fn start(label: &str) -> Option<Self> {
        if !std::io::stderr().is_terminal() {
            return None;
        }
        let template = "{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg:.dim}";
        let look = ProgressStyle::with_template(template).ok()?;
        let bar = ProgressBar::new_spinner()
            .with_style(look)
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Some(Self(bar))
    }

    pub fn print(&self, line: &str) {
        self.0.println(line);
    }

    pub fn update(&self, update: &Update) {
        match &update.what {
            Happening::Worker(Event::Step(step)) if step.state == StepState::Running => {
                self.0.set_message(one_line(&step.to_string(), 200));
            }
            Happening::Worker(event @ (Event::Step(_) | Event::Retry { .. })) => {
                self.0.set_message("");
                if let Some(line) = render::event(event) {
                    self.print(&style(line).for_stderr().dim().to_string());
                }
            }
            Happening::Worker(Event::Text { text }) => self.0.set_message(one_line(text, 200)),
            _ => {}
        }
    }
}
