//! A reviewer's reply.

#![no_main]

use cc_bro_core::crew::Verdict;
use cc_bro_core::crew::fuzzing::verdict;

libfuzzer_sys::fuzz_target!(|reply: &str| {
    if verdict(reply) != Verdict::Unknown {
        assert!(reply.to_lowercase().contains("verdict"));
    }
    // Whatever came before, a last line in the form that the brief asks for decides.
    let concluded = format!("{reply}\nVERDICT: changes");
    assert_eq!(verdict(&concluded), Verdict::Changes);
});
