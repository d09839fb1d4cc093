//! Gives libFuzzer's inputs to the parser that `KUBEKILN_PARSER` names.

#![no_main]

use std::sync::LazyLock;

use kubekiln::fuzzing::{PARSERS, Parser};

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let wanted = std::env::var("KUBEKILN_PARSER").unwrap_or_default();
    PARSERS.iter().find(|(name, _)| *name == wanted).expect("no such parser").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    PARSER(bytes);
});
