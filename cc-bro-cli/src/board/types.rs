//! Keeps the page's TypeScript declarations equal to the Rust types that it exchanges.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use cc_bro_core::Message;
use cc_bro_core::crew::Update;
use cc_bro_core::crew::roster::{Installation, Limits, RosterQuery, WorkerDetails};
use ts_rs::{Config, TS, TypeVisitor};

use super::changes::Staleness;
use super::columns::GetColumns;
use super::routes::TerminalAnswer;
use super::send::SendFromPage;
use crate::commands::*;
use crate::request::Request;

const HEADER: &str = "// Generated from the Rust types. To renew it, run\n\
                      // INSTA_UPDATE=always cargo test --workspace --lib -- page_types\n\n";

/// ts-rs cannot flatten an `Option`, so such fields are skipped in core, and put back here.
const FLATTENED: &str =
    "\nexport type WorkerInfo = WorkerRow & Partial<WorkerDetails & Installation>;\n";

struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    types: BTreeMap<String, String>,
    requests: String,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.seen.insert(TypeId::of::<T>()) {
            return;
        }
        // Only types with a name of their own have an output path.
        if T::output_path().is_some() {
            let declaration = T::decl(&self.config);
            let known = self.types.entry(T::ident(&self.config));
            let known = known.or_insert(declaration.clone());
            assert_eq!(*known, declaration, "two types have one name");
        }
        T::visit_generics(self);
        T::visit_dependencies(self);
    }
}

impl Declarations {
    fn request<R: Request<Answer: TS> + TS>(&mut self) {
        self.visit::<R>();
        self.visit::<R::Answer>();
        let name = R::NAME;
        let arguments = R::name(&self.config);
        let answer = R::Answer::name(&self.config);
        self.requests += &format!("  {name}: {{ arguments: {arguments}; answer: {answer} }};\n");
    }
}

fn declarations() -> String {
    let mut all = Declarations {
        config: Config::new().with_large_int("number"),
        seen: HashSet::new(),
        types: BTreeMap::new(),
        requests: String::new(),
    };
    all.visit::<Installation>();
    all.visit::<Limits>();
    all.visit::<WorkerDetails>();
    all.visit::<Message>();
    all.visit::<RosterQuery>();
    all.visit::<Staleness>();
    all.visit::<Update>();
    all.visit::<TerminalAnswer>();
    all.request::<GetColumns>();
    all.request::<SendFromPage>();
    all.request::<answer::SendAnswer>();
    all.request::<commit::Commit>();
    all.request::<config::Configure>();
    all.request::<config::GetSettings>();
    all.request::<diff::ShowDiff>();
    all.request::<done::Done>();
    all.request::<drop::DropTickets>();
    all.request::<merge::Merge>();
    all.request::<notes::DecideNote>();
    all.request::<notes::ListNotes>();
    all.request::<retry::RetryTurns>();
    all.request::<review::StartReview>();
    all.request::<roster::GetRoster>();
    all.request::<show::Show>();
    all.request::<stop::Stop>();
    all.request::<sync::StartSync>();
    all.request::<template::RunTrial>();
    all.request::<template::Validate>();
    all.request::<ui::ListProjects>();
    all.request::<usage::GetUsage>();
    all.request::<worker::GetDefinition>();
    all.request::<worker::ListPresets>();
    all.request::<worker::ListSavedWorkers>();
    all.request::<worker::RemoveWorker>();
    all.request::<worker::SaveWorker>();
    // Without their comments, the declarations change only when the JSON does.
    let comment = regex::Regex::new(r"(?s)\s*/\*\*.*?\*/\s*").unwrap();
    let mut text = format!("{HEADER}export interface Requests {{\n{}}}\n", all.requests);
    for declaration in all.types.values() {
        text += &format!("\nexport {}\n", comment.replace_all(declaration, " "));
    }
    text + FLATTENED
}

#[test]
fn the_page_types_are_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/types.d.ts");
    if std::env::var_os("INSTA_UPDATE").is_some_and(|value| value == "always") {
        std::fs::write(&path, declarations()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == declarations();
    assert!(is_current, "assets/types.d.ts is out of date\n{HEADER}");
}
