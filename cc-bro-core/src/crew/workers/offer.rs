//! What a worker offers, and finding an exact model and effort in it.

use super::catalog::Catalog;
use super::definitions::Saved;
use super::trial::Proof;
use super::{View, Worker};
use crate::crew::model::Choice;
use crate::crew::model::names::nearest;
use crate::transport::{Model, Probe};
use crate::{Error, ErrorKind, InputSupport, Remedy, Result, Support};

/// One worker's models, under a project's settings.
pub(super) struct Offer<'a> {
    pub worker: &'a Worker,
    pub probe: &'a Probe,
    pub catalog: &'a Catalog,
    pub models: Vec<&'a Model>,
    hidden: Vec<String>,
    /// What a trial showed, if it still holds.
    proof: Option<Proof>,
}

pub(super) fn family(model: &Model) -> &str {
    model
        .variant
        .as_ref()
        .map_or(&model.id, |variant| &variant.family)
}

fn flavor(model: &Model) -> &str {
    model.variant.as_ref().map_or("", |variant| &variant.flavor)
}

/// The effort that is part of the model's ID.
fn built_in_effort(model: &Model) -> Option<&str> {
    model.variant.as_ref()?.effort.as_deref()
}

/// The efforts that can be had with this exact ID.
fn efforts(model: &Model) -> impl Iterator<Item = &str> {
    model
        .efforts
        .iter()
        .map(String::as_str)
        .chain(built_in_effort(model))
}

fn has_effort(model: &Model, effort: &str) -> bool {
    efforts(model).any(|known| known == effort)
}

/// The efforts of any of these models, each once.
pub(super) fn all_efforts(models: &[&Model]) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for effort in models.iter().flat_map(|model| efforts(model)) {
        if !all.iter().any(|seen| seen == effort) {
            all.push(effort.to_owned());
        }
    }
    all
}

/// Whether a word that no list vouches for is safe on a command line.
fn is_plain(word: &str) -> bool {
    (1..=200).contains(&word.len()) && !word.starts_with('-') && !word.contains(char::is_control)
}

fn choice(model: Option<&str>, effort: Option<&str>) -> Choice {
    Choice {
        model: model.map(str::to_owned),
        effort: effort.map(str::to_owned),
        ..Choice::default()
    }
}

impl View<'_> {
    pub(super) fn offer<'a>(
        &self,
        worker: &'a Worker,
        probe: &'a Probe,
        catalog: &'a Catalog,
    ) -> Result<Offer<'a>> {
        let mut models: Vec<&Model> = probe.models.iter().collect();
        if let Some(provider) = worker.provider() {
            models.retain(|model| model.id.split('/').next() == Some(provider));
        }
        let saved: Option<Saved> = self.workers.store.lock().document(&worker.id)?;
        let proof = saved
            .filter(|saved| Some(saved.effective()) == worker.definition)
            .and_then(|saved| saved.proof)
            .filter(|proof| proof.version == Proof::version(worker, probe, &self.host));
        Ok(Offer {
            worker,
            probe,
            catalog,
            models,
            hidden: self.settings.hidden(&worker.id),
            proof,
        })
    }
}

impl<'a> Offer<'a> {
    pub fn login(&self) -> Support {
        // Such a CLI lists only the models of providers that have a credential.
        if self.worker.descriptor.per_provider {
            (!self.models.is_empty()).into()
        } else {
            self.probe.login
        }
    }

    /// A model is hidden by its ID, its family, or its ID without the provider.
    pub fn is_hidden(&self, model: &Model) -> bool {
        !self.hidden_by(model).is_empty()
    }

    /// The names in the `hidden` setting that stand for this model.
    pub fn hidden_by(&self, model: &Model) -> Vec<String> {
        let mut names = vec![family(model)];
        if self.worker.provider().is_some()
            && let Some((_, bare)) = model.id.split_once('/')
        {
            names.push(bare);
        }
        self.hidden
            .iter()
            .filter(|name| model.is_named(name) || names.contains(&name.as_str()))
            .cloned()
            .collect()
    }

    /// What the transport carries.
    pub fn carried(&self) -> InputSupport {
        let declared = self.probe.inputs.unwrap_or(self.worker.descriptor.inputs);
        self.proven().combine(declared, Support::or)
    }

    fn proven(&self) -> InputSupport {
        InputSupport::from_fn(|kind| match &self.proof {
            Some(proof) if proof.inputs.contains(&kind) => Support::Yes,
            _ => Support::Unknown,
        })
    }

    /// What a model takes: the CLI's word, then a trial's, then the catalog's.
    ///
    /// `None` is the CLI's unnamed default.
    pub fn taken_by(&self, id: Option<&str>) -> InputSupport {
        let mut known = self.probe.inputs_of(id);
        if self
            .proof
            .as_ref()
            .is_some_and(|proof| proof.model.as_deref() == id)
        {
            known = known.combine(self.proven(), Support::or);
        }
        if !self.probe.configures_inputs
            && let Some(entry) = id.and_then(|id| self.catalog.find(id))
        {
            known = known.combine(entry.input, Support::or);
        }
        known.combine(InputSupport::unknown_media(), Support::or)
    }

    /// The exact model and effort. `usual_effort` applies only where the model has it.
    pub fn resolve(
        &self,
        named: Option<&str>,
        effort: Option<&str>,
        usual_effort: Option<&str>,
    ) -> Result<Choice> {
        if self.login() == Support::No {
            return Err(self.worker.signed_out());
        }
        let default = self.models.iter().find(|model| model.default);
        let name = named.or(default.map(|model| model.id.as_str()));
        let Some(name) = name else {
            return self.unlisted(None, effort.or(usual_effort));
        };
        if self.models.is_empty() {
            return self.unlisted(Some(name), effort.or(usual_effort));
        }
        // Parameters in brackets are the user's own word to the CLI, which lists none.
        if let Some((base, _)) = name.split_once('[')
            && self.models.iter().any(|model| model.variant.is_some())
        {
            self.find(base)?;
            return self.unlisted(Some(name), effort);
        }

        let found = self.find(name)?;
        if let Some(effort) = effort {
            let model = self.with_effort(found, effort)?;
            return Ok(choice(Some(&model.id), Some(effort)));
        }
        let names_its_effort = named == Some(&found.id) && built_in_effort(found).is_some();
        if !names_its_effort
            && let Some(usual) = usual_effort
            && let Ok(model) = self.with_effort(found, usual)
        {
            return Ok(choice(Some(&model.id), Some(usual)));
        }
        Ok(choice(Some(&found.id), built_in_effort(found)))
    }

    /// With no list to check against, a name must at least not be hidden, or able to act as a flag.
    fn unlisted(&self, model: Option<&str>, effort: Option<&str>) -> Result<Choice> {
        if let Some(id) = model
            && self.is_hidden(&Model::variant(id))
        {
            return Err(self.hidden_error(id));
        }
        if let Some(word) = model.into_iter().chain(effort).find(|word| !is_plain(word)) {
            return Err(self.invalid(format!("{word:?} is not a model or an effort")));
        }
        Ok(choice(model, effort))
    }

    fn find(&self, name: &str) -> Result<&'a Model> {
        let with_id = |id: &str| self.models.iter().copied().find(|model| model.is_named(id));
        let qualified = || with_id(&format!("{}/{name}", self.worker.provider()?));
        let Some(model) = with_id(name)
            .or_else(qualified)
            .or_else(|| self.plainest_of(name))
        else {
            let visible = self
                .models
                .iter()
                .filter(|model| !model.unlisted && !self.is_hidden(model));
            let similar = nearest(name, visible.map(|model| family(model)));
            let worker = &self.worker.id;
            return Err(self.invalid(format!("{worker} has no model {name:?}{similar}")));
        };
        if self.is_hidden(model) {
            return Err(self.hidden_error(&model.id));
        }
        Ok(model)
    }

    /// A family stands for its plainest variant, at medium effort if it has one.
    fn plainest_of(&self, name: &str) -> Option<&'a Model> {
        let members = self
            .models
            .iter()
            .copied()
            .filter(|model| family(model) == name);
        members.min_by_key(|model| {
            (
                self.is_hidden(model),
                flavor(model).len(),
                !has_effort(model, "medium"),
            )
        })
    }

    /// The variant of `model` that has this effort.
    fn with_effort(&self, model: &'a Model, effort: &str) -> Result<&'a Model> {
        let mut siblings = self.models.clone();
        siblings.retain(|other| family(other) == family(model) && !self.is_hidden(other));
        // A flavor such as `fast` is kept. The plain form may give way to one that has the effort.
        if !flavor(model).is_empty() {
            siblings.retain(|other| flavor(other) == flavor(model));
        }
        let best = siblings
            .iter()
            .filter(|other| has_effort(other, effort) || (other.any_effort && is_plain(effort)))
            .min_by_key(|other| (other.id != model.id, flavor(other).len()));
        if let Some(best) = best {
            return Ok(best);
        }
        let mut choices = all_efforts(&siblings).join(", ");
        if choices.is_empty() {
            choices += "none to choose";
        }
        let family = family(model);
        Err(self.invalid(format!(
            "{family} has no effort {effort:?}; it has {choices}"
        )))
    }

    fn invalid(&self, cause: String) -> Error {
        ErrorKind::Invalid
            .because(cause)
            .with_remedy(Remedy::ChooseModel {
                worker: self.worker.id.clone(),
            })
    }

    fn hidden_error(&self, model: &str) -> Error {
        self.invalid(format!("the user has hidden the model {model}"))
            .with_kind(ErrorKind::NotAllowed)
    }
}
