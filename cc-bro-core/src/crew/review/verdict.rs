//! Reading a reviewer's conclusion. Whatever is in doubt is not an approval.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::crew::model::Verdict;

/// A line that gives a verdict, in any Markdown dress. What it says may be on the next line.
///
/// A quotation or a line of a diff is somebody else's, so `>` and `+` may not begin it.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?imRx)
        ^ (?: [\ \t*_\#`•-] | \d+[.)] )*
        (?: (?: final | overall | my | review | revised | updated | new ) \  )* verdict
        [\ *_`]* (?: [:=—–-] | \ is\b | $ ) [\s*_`:]*
        (?<said> .* ) $",
    )
});

static APPROVAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:i )?(?:approved?|approval|lgtm|accept(?:ed)?)\b(?<rest>.*)"));

static CHANGES: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) ^ (?: i\  )? (?:
            (?: (?: request | need | require ) \w* \  )? changes?
            | needs\ (?: work | fix\w* | revision )
            | reject\w* | revise | disapproved?
            | (?: not | do\ not | don\ t | cannot | can\ t ) \ approved?
        ) \b",
    )
});

/// Words that take an approval back, or make it wait for something.
static RESERVATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) \b (?:
            changes? | not | or | if | once | after | when | until | unless | pending | provided
            | but | except | subject | conditional\w* | fix\w* | must | reject\w* | withheld
            | withdrawn | denied
        ) \b",
    )
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests use every pattern")
}

/// Matches may overlap: the line under a heading "Verdict" is often a verdict line itself.
fn last_verdict_line(reply: &str) -> Option<Captures<'_>> {
    let mut last = LINE.captures(reply)?;
    while let Some(next) = LINE.captures_at(reply, last.get_match().start() + 1) {
        last = next;
    }
    Some(last)
}

/// What the reply's last verdict says. An earlier one does not stand in for one that is unclear.
pub(in crate::crew) fn verdict(reply: &str) -> Verdict {
    let Some(line) = last_verdict_line(reply) else {
        return Verdict::Unknown;
    };
    let said = line["said"].to_lowercase();
    let words: Vec<&str> = said
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let words = words.join(" ");
    if CHANGES.is_match(&words) {
        return Verdict::Changes;
    }
    match APPROVAL.captures(&words) {
        Some(approval)
            if !RESERVATION.is_match(&approval["rest"].replace("no changes", ""))
                && !said.contains('?') =>
        {
            Verdict::Approve
        }
        _ => Verdict::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_all(expected: Verdict, replies: &[&str]) {
        for reply in replies {
            assert_eq!(verdict(reply), expected, "{reply}");
        }
    }

    #[test]
    fn ordinary_spellings_of_an_approval() {
        assert_all(
            Verdict::Approve,
            &[
                "Fine.\r\n**Verdict:** `approve`.\r\n",
                "**Final verdict**: ✅ Approved",
                "Verdict — LGTM",
                "• Verdict:\n**VERDICT: approve**",
                "## Verdict\n\n**APPROVE**",
                "VERDICT: changes\nOn second thought:\nVERDICT: approve (no changes needed)",
                "3. My verdict is approve, with two nits",
            ],
        );
    }

    #[test]
    fn ordinary_spellings_of_a_request_for_changes() {
        assert_all(
            Verdict::Changes,
            &[
                "VERDICT: approve\nOn second thought:\n## VERDICT: changes",
                "VERDICT: approve\nVerdict: request changes",
                "Verdict: REQUEST_CHANGES",
                "Verdict: changes requested.",
                "- **Verdict: Needs changes** (see 1)",
                "Verdict: not approved",
                "Verdict: don't approve",
                "Overall verdict:\nRejected",
                "## Verdict\n\nVERDICT: changes",
            ],
        );
    }

    #[test]
    fn doubt_and_other_peoples_words_are_no_verdict() {
        assert_all(
            Verdict::Unknown,
            &[
                "I cannot say VERDICT: approve",
                "+VERDICT: approve",
                "> VERDICT: approve",
                "VERDICT: approve\nVerdict: unsure",
                "VERDICT: approve once the race is gone",
                "VERDICT: approve with changes",
                "VERDICT: approve or reject",
                "Verdict: approve?",
            ],
        );
    }
}
