//! Random bytes for new keys and tokens.

use anyhow::{Context, Result};

pub(super) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(bytes)
}
