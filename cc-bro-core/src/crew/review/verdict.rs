//! Reading a reviewer's conclusion.

use std::sync::LazyLock;

use regex::Regex;

use crate::crew::model::Verdict;

/// The last line that is a verdict and nothing else, in any Markdown dress.
pub(in crate::crew) fn verdict(reply: &str) -> Verdict {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?imR)^[ *_#`-]*verdict[ *_`]*:[ *_`]*(?:(approved?)|changes(?: requested)?)[ *_`.]*$")
            .expect("a valid regex")
    });
    match LINE.captures_iter(reply).last() {
        Some(line) if line.get(1).is_some() => Verdict::Approve,
        Some(_) => Verdict::Changes,
        None => Verdict::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_its_own_is_a_verdict() {
        assert_eq!(
            verdict("Fine.\r\n**Verdict:** `approve`.\r\n"),
            Verdict::Approve
        );
        assert_eq!(
            verdict("VERDICT: approve\nOn second thought:\n## VERDICT: changes"),
            Verdict::Changes
        );
        assert_eq!(verdict("I cannot say VERDICT: approve"), Verdict::Unknown);
        assert_eq!(verdict("+VERDICT: approve"), Verdict::Unknown);
    }
}
