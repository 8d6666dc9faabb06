//! What a model or a transport can receive: true, false or unknown.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Whether something is supported. In JSON: `true`, `false` or `"unknown"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[cfg_attr(feature = "typescript", ts(type = "boolean | \"unknown\""))]
pub enum Support {
    /// Known to work.
    Yes,
    /// Known not to work.
    No,
    /// Not established either way.
    #[default]
    Unknown,
}

impl Support {
    /// The support of a route that needs both sides, such as a model and its transport.
    ///
    /// ```
    /// use cc_bro_core::Support::{No, Unknown, Yes};
    ///
    /// assert_eq!([Yes.and(Yes), Yes.and(Unknown), Unknown.and(No)], [Yes, Unknown, No]);
    /// ```
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Yes, Self::Yes) => Self::Yes,
            _ => Self::Unknown,
        }
    }

    /// What can be said of a group: the shared value, or unknown where its members disagree.
    #[must_use]
    pub(crate) fn agree(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }

    /// This value if it is known, else `fallback`.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        if self == Self::Unknown {
            fallback
        } else {
            self
        }
    }
}

impl From<bool> for Support {
    fn from(supported: bool) -> Self {
        if supported { Self::Yes } else { Self::No }
    }
}

impl Serialize for Support {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_str("unknown"),
            known => serializer.serialize_bool(*known == Self::Yes),
        }
    }
}

impl<'de> Deserialize<'de> for Support {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Bool(supported) => Ok(supported.into()),
            word if word == "unknown" => Ok(Self::Unknown),
            other => Err(serde::de::Error::custom(format!(
                "expected true, false or \"unknown\", found {other}"
            ))),
        }
    }
}

/// A kind of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Modality {
    /// The prompt itself.
    Text,
    /// A picture.
    Image,
    /// A sound recording.
    Audio,
    /// A film.
    Video,
    /// A PDF document.
    Pdf,
}

impl Modality {
    /// Every kind of input.
    pub const ALL: [Self; 5] = [Self::Text, Self::Image, Self::Audio, Self::Video, Self::Pdf];

    /// The name used in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Image => "image",
            Self::Audio => "audio",
            Self::Video => "video",
            Self::Pdf => "pdf",
        }
    }
}

displayed_as_in_json!(Modality);

/// The support for each kind of input. The default is all unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct InputSupport {
    /// Prompts.
    pub text: Support,
    /// Pictures.
    pub image: Support,
    /// Sound recordings.
    pub audio: Support,
    /// Films.
    pub video: Support,
    /// PDF documents.
    pub pdf: Support,
}

impl InputSupport {
    /// Asks `support` about each kind of input.
    pub fn from_fn(support: impl FnMut(Modality) -> Support) -> Self {
        let [text, image, audio, video, pdf] = Modality::ALL.map(support);
        Self {
            text,
            image,
            audio,
            video,
            pdf,
        }
    }

    /// True for text and these kinds, false for the rest.
    pub fn text_and(media: &[Modality]) -> Self {
        Self::from_fn(|kind| (kind == Modality::Text || media.contains(&kind)).into())
    }

    /// True for text, unknown for the rest.
    pub fn unknown_media() -> Self {
        Self {
            text: Support::Yes,
            ..Self::default()
        }
    }

    /// True for the kinds in a JSON list such as `["text","image"]`, false for the rest; unknown
    /// without a list.
    pub fn listed(names: &serde_json::Value) -> Self {
        let Some(names) = names.as_array() else {
            return Self::default();
        };
        Self::from_fn(|kind| names.iter().any(|name| name == kind.name()).into())
    }

    /// The support for one kind.
    pub fn get(&self, kind: Modality) -> Support {
        match kind {
            Modality::Text => self.text,
            Modality::Image => self.image,
            Modality::Audio => self.audio,
            Modality::Video => self.video,
            Modality::Pdf => self.pdf,
        }
    }

    /// Combines two sets kind by kind, by a rule such as [`Support::and`].
    #[must_use]
    pub fn combine(self, other: Self, rule: fn(Support, Support) -> Support) -> Self {
        Self::from_fn(|kind| rule(self.get(kind), other.get(kind)))
    }
}

#[cfg(test)]
mod tests {
    use super::Support::{No, Unknown, Yes};

    #[test]
    fn truth_tables() {
        let table = |rule: fn(_, _) -> _| {
            [Yes, No, Unknown].map(|a| [Yes, No, Unknown].map(|b| rule(a, b)))
        };
        assert_eq!(
            table(super::Support::and),
            [[Yes, No, Unknown], [No, No, No], [Unknown, No, Unknown]]
        );
        assert_eq!(
            table(super::Support::agree),
            [
                [Yes, Unknown, Unknown],
                [Unknown, No, Unknown],
                [Unknown; 3]
            ]
        );
    }
}
