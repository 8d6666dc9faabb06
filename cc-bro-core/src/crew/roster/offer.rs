//! What a worker offers, and finding an exact model and effort in it.

use super::catalog::Catalog;
use super::{View, Worker};
use crate::crew::definitions::Saved;
use crate::crew::names::nearest;
use crate::crew::settings::Settings;
use crate::crew::store::Choice;
use crate::crew::trial::Proof;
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

/// The efforts that can be had with this exact ID.
pub(super) fn efforts(model: &Model) -> impl Iterator<Item = &str> {
    model
        .efforts
        .iter()
        .chain(model.variant.iter().flat_map(|variant| &variant.effort))
        .map(String::as_str)
}

/// Whether a word that no list vouches for is safe on a command line.
fn is_plain(word: &str) -> bool {
    (1..=200).contains(&word.len()) && !word.starts_with('-') && !word.contains(char::is_control)
}

fn flavor(model: &Model) -> &str {
    model.variant.as_ref().map_or("", |variant| &variant.flavor)
}

impl View<'_> {
    pub(super) fn offer<'a>(
        &self,
        worker: &'a Worker,
        probe: &'a Probe,
        settings: &Settings,
        catalog: &'a Catalog,
    ) -> Result<Offer<'a>> {
        let of_provider = |model: &&Model| {
            worker
                .provider()
                .is_none_or(|ours| model.id.split('/').next() == Some(ours))
        };
        let saved: Option<Saved> = self.crew.engine.state().store.document(&worker.id)?;
        let proof = saved
            .filter(|saved| Some(&saved.definition) == worker.definition.as_ref())
            .and_then(|saved| saved.proof)
            .filter(|proof| proof.version == Proof::version(worker, probe, &self.host));
        let models = probe.models.iter().filter(of_provider).collect();
        Ok(Offer {
            worker,
            probe,
            catalog,
            models,
            hidden: settings.hidden(&worker.id),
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

    pub fn is_hidden(&self, model: &Model) -> bool {
        let bare = self
            .worker
            .provider()
            .and_then(|_| model.id.split_once('/'))
            .map(|(_, bare)| bare);
        self.hidden.iter().any(|name| {
            model.is_named(name) || name == family(model) || Some(name.as_str()) == bare
        })
    }

    /// What the transport carries.
    pub fn carried(&self) -> InputSupport {
        self.proven().combine(
            self.probe.inputs.unwrap_or(self.worker.descriptor.inputs),
            Support::or,
        )
    }

    fn proven(&self) -> InputSupport {
        let proven = |kind| {
            self.proof
                .as_ref()
                .is_some_and(|proof| proof.inputs.contains(&kind))
        };
        InputSupport::from_fn(|kind| {
            if proven(kind) {
                Support::Yes
            } else {
                Support::Unknown
            }
        })
    }

    /// What a model takes: the CLI's word, then a trial's, then the catalog's. `None` is the CLI's unnamed default.
    pub fn taken_by(&self, id: Option<&str>) -> InputSupport {
        let reported = Some(self.probe.inputs_of(id));
        let tried = self
            .proof
            .as_ref()
            .filter(|proof| proof.model.as_deref() == id)
            .map(|_| self.proven());

        let listed = id
            .filter(|_| !self.probe.configures_inputs)
            .and_then(|id| self.catalog.find(id))
            .map(|entry| entry.input);
        let sources = [reported, tried, listed, Some(InputSupport::unknown_media())];
        sources
            .into_iter()
            .flatten()
            .fold(InputSupport::default(), |known, next| {
                known.combine(next, Support::or)
            })
    }

    /// The exact model and effort. `usual_effort` applies only where the model has it.
    pub fn resolve(
        &self,
        name: Option<&str>,
        effort: Option<&str>,
        usual_effort: Option<&str>,
    ) -> Result<Choice> {
        if self.login() == Support::No {
            return Err(self.worker.signed_out());
        }
        let named = name;
        let name = name.or_else(|| {
            self.models
                .iter()
                .find(|model| model.default)
                .map(|model| model.id.as_str())
        });
        // A string with parameters in brackets is the user's own word to the CLI, which lists none.
        let has_variants = self.models.iter().any(|model| model.variant.is_some());
        let listed = name.map(|name| {
            name.split('[')
                .next()
                .filter(|_| has_variants)
                .unwrap_or(name)
        });
        let Some(found) = listed
            .filter(|_| !self.models.is_empty())
            .map(|name| self.find(name))
            .transpose()?
        else {
            return self.unlisted(name, effort.or(usual_effort));
        };
        if listed != name {
            return self.unlisted(name, effort);
        }
        let exact = Some(found.id.as_str()) == named
            && found.variant.as_ref().is_some_and(|it| it.effort.is_some());
        let usual = || {
            usual_effort
                .filter(|_| !exact)
                .and_then(|usual| self.with_effort(found, usual).ok().zip(Some(usual)))
        };
        let (model, effort) = match effort {
            Some(effort) => (self.with_effort(found, effort)?, Some(effort)),
            None => usual().map_or((found, None), |(model, usual)| (model, Some(usual))),
        };
        let effort = effort
            .map(Into::into)
            .or_else(|| model.variant.as_ref()?.effort.clone());
        Ok(Choice {
            model: Some(model.id.clone()),
            effort,
            ..Choice::default()
        })
    }

    /// With no list to check against, a name must at least not be hidden, or able to act as a flag.
    fn unlisted(&self, model: Option<&str>, effort: Option<&str>) -> Result<Choice> {
        if let Some(hidden) = model.filter(|id| self.is_hidden(&Model::variant(id))) {
            return Err(self.hidden_error(hidden));
        }
        if let Some(word) = model.into_iter().chain(effort).find(|word| !is_plain(word)) {
            return Err(ErrorKind::Invalid
                .because(format!("{word:?} is not a model or an effort"))
                .with_remedy(self.see_roster()));
        }
        Ok(Choice {
            model: model.map(Into::into),
            effort: effort.map(Into::into),
            ..Choice::default()
        })
    }

    fn find(&self, name: &str) -> Result<&'a Model> {
        let qualified = self
            .worker
            .provider()
            .map(|provider| format!("{provider}/{name}"));
        let with_id = |id: &str| self.models.iter().copied().find(|model| model.is_named(id));
        // A family stands for its plainest variant, at medium effort if it has one.
        let plainest = || {
            let members = self
                .models
                .iter()
                .copied()
                .filter(|model| family(model) == name);
            members.min_by_key(|model| {
                (
                    self.is_hidden(model),
                    flavor(model).len(),
                    !efforts(model).any(|it| it == "medium"),
                )
            })
        };
        match with_id(name)
            .or_else(|| with_id(qualified.as_deref()?))
            .or_else(plainest)
        {
            Some(model) if self.is_hidden(model) => Err(self.hidden_error(&model.id)),
            Some(model) => Ok(model),
            None => {
                let visible = self
                    .models
                    .iter()
                    .filter(|model| !model.unlisted && !self.is_hidden(model));
                let similar = nearest(name, visible.map(|model| family(model)));
                let cause = format!("{} has no model {name:?}{similar}", self.worker.id);
                Err(ErrorKind::Invalid
                    .because(cause)
                    .with_remedy(self.see_roster()))
            }
        }
    }

    fn with_effort(&self, model: &'a Model, effort: &str) -> Result<&'a Model> {
        let related = |other: &&Model| family(other) == family(model) && !self.is_hidden(other);
        let mut siblings: Vec<&Model> = self.models.iter().copied().filter(related).collect();
        // An exact flavor such as `fast` is kept; the plain form may give way to the plainest that has the effort.
        siblings.retain(|other| flavor(other) == flavor(model) || flavor(model).is_empty());
        let candidates = siblings.iter().copied().filter(|other| {
            efforts(other).any(|it| it == effort) || (other.any_effort && is_plain(effort))
        });
        candidates
            .min_by_key(|other| (other.id != model.id, flavor(other).len()))
            .ok_or_else(|| {
                let choices =
                    match super::rows::distinct(siblings.iter().flat_map(|other| efforts(other)))
                        .join(", ")
                        .as_str()
                    {
                        "" => "it has none to choose".to_owned(),
                        choices => format!("it has {choices}"),
                    };
                ErrorKind::Invalid
                    .because(format!(
                        "{} has no effort {effort:?}; {choices}",
                        family(model)
                    ))
                    .with_remedy(self.see_roster())
            })
    }

    fn hidden_error(&self, model: &str) -> Error {
        ErrorKind::NotAllowed
            .because(format!("the user has hidden the model {model}"))
            .with_remedy(self.see_roster())
    }

    fn see_roster(&self) -> Remedy {
        Remedy::ChooseModel {
            worker: self.worker.id.clone(),
        }
    }
}
