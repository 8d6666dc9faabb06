//! Every public method of [`Crew`], [`Project`] and their handles. It composes the layers below.

// Rustdoc lists methods in the order of these, which is the order of use. The blank lines keep
// rustfmt from sorting them.
mod crew;
mod project;
mod projects;
mod send;
mod tickets;

mod questions;
mod updates;

mod diff;
mod review;

mod sync;

mod merge;

mod commit;

mod clean;
mod open;
mod usage;
mod workers;

mod config;
mod evidence;
mod handle;
mod origin;
mod validate;
mod worktrees;

pub use clean::{Cleaned, CleanedTicket};
pub use config::Config;
pub use crew::{Crew, CrewBuilder};
pub use diff::{Diff, DiffQuery};
pub use handle::{TurnEvents, TurnHandle};
pub use open::{Hold, Interactive};
pub use project::Project;
pub use updates::Updates;
