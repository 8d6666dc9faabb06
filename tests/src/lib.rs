//! What the tests, the demo and the benchmark share: real CLIs, a scripted model, and a sealed
//! world to run them in.

pub mod chaos;
pub mod fuzz;
pub mod media;
pub mod model;
pub mod script;
mod site;
pub mod tools;
mod world;

pub use site::Site;
pub use world::{Ran, World, eventually};
