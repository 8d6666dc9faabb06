//! `cc-bro ui`

use std::path::{Path, PathBuf};

use cc_bro_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::advice::Advise;
use crate::app::{App, Command};
use crate::home::LAUNCH_PAGE;
use crate::mcp::Tool;
use crate::output::{self, Exit};
use crate::platform;
use crate::request::{Context, FindProject, Mode, Request};

/// Open the board, a live page of tickets and settings
#[derive(clap::Args)]
#[command(after_help = example!("ui"))]
pub struct Ui {
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ListProjects;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ProjectList {
    projects: Vec<PathBuf>,
}

impl Advise for ProjectList {}

impl Request for ListProjects {
    type Answer = ProjectList;
    const MODE: Mode = Mode::Read;

    async fn answer(self, context: &Context) -> Result<ProjectList> {
        let projects = context.crew.projects()?;
        let roots = projects.iter().map(|project| project.root().to_owned());
        Ok(ProjectList {
            projects: roots.collect(),
        })
    }
}

impl Command for Ui {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        let client = app.client()?;
        let mut url = client.open_board()?;
        if let Ok(found) = app.call(FindProject) {
            let root = found.project.to_string_lossy();
            url += "#project=";
            url.extend(form_urlencoded::byte_serialize(root.as_bytes()));
        }
        if !self.no_open
            && let Err(error) = open(client.home(), &url)
        {
            output::warn(&format!(
                "cannot start a browser ({error}); open this address in one"
            ));
        }
        app.output.show(json!({"url": url}), &url)
    }
}

/// Other users can read a command line, so the browser gets a private file that leads to the token.
fn open(home: &Path, url: &str) -> std::io::Result<()> {
    let page = format!("<!doctype html><meta http-equiv=\"refresh\" content=\"0; url={url}\">");
    platform::write_private(LAUNCH_PAGE, &page)?;
    let opened = platform::open_in_browser(&home.join(LAUNCH_PAGE));
    if opened.is_err() {
        std::fs::remove_file(LAUNCH_PAGE)?;
    }
    opened
}
