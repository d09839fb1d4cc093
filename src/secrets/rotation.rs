//! Replacing a key in three steps: trust both, switch, drop the old. Each step can be undone, and none loses a key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::key::identity;
use super::{Authority, Bundle, Key, Pair, Renewal, pki};

/// What the names of a rotation's entries begin with.
const PREFIX: &str = "rotation_";

/// The step that a bundle is at. Whether the nodes have taken it, only they know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    TrustBoth = 1,
    Switch = 2,
    DropOld = 3,
}

/// Where one call takes a rotation.
#[derive(Clone)]
pub enum Move {
    /// One step on. The first step makes a new key.
    On,
    /// The first step, with a key of the user's own.
    StartWith(Pair),
    /// The first step, with the key that was last withdrawn.
    Resume,
    Back,
}

/// The keys of one kind besides the one in use.
#[derive(Clone, Default)]
pub struct Rotation {
    /// Trusted, and not yet in use.
    next: Option<Pair>,
    /// Still trusted, and no longer in use.
    previous: Option<Pair>,
    /// What finished rotations replaced, by their number. No node gets these.
    retired: BTreeMap<u32, Pair>,
    /// The new keys of rotations that were called off. Nodes may still be using one.
    withdrawn: BTreeMap<u32, Pair>,
}

impl Rotation {
    /// `None` if the key has never been replaced.
    pub fn step(&self) -> Option<Step> {
        match (&self.next, &self.previous) {
            (Some(_), _) => Some(Step::TrustBoth),
            (_, Some(_)) => Some(Step::Switch),
            _ => (!self.retired.is_empty()).then_some(Step::DropOld),
        }
    }

    /// The key that is trusted besides the one in use.
    pub fn other(&self) -> Option<&Pair> {
        self.next.as_ref().or(self.previous.as_ref())
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.all().map(|(_, pair)| pair)
    }

    pub fn is_under_way(&self) -> bool {
        self.other().is_some()
    }

    pub fn can_resume(&self) -> bool {
        !self.withdrawn.is_empty()
    }

    /// Whether nodes may have been given another key than they have now.
    pub fn has_ever_begun(&self) -> bool {
        self.all().next().is_some()
    }

    /// A stand-in that has ever begun if this has, with `pair` for a key.
    pub(super) fn concealed(&self, pair: &Pair) -> Self {
        Self { retired: self.has_ever_begun().then(|| (1, pair.clone())).into_iter().collect(), ..Self::default() }
    }

    /// Each key, with the end of its entry's name.
    fn all(&self) -> impl Iterator<Item = (String, &Pair)> {
        let trusted = [("next", &self.next), ("previous", &self.previous)];
        let trusted = trusted.into_iter().filter_map(|(name, pair)| Some((name.to_owned(), pair.as_ref()?)));
        let kept = [("retired", &self.retired), ("withdrawn", &self.withdrawn)].into_iter();
        trusted.chain(kept.flat_map(|(name, all)| all.iter().map(move |(at, pair)| (format!("{name}_{at}"), pair))))
    }
}

fn keep(shelf: &mut BTreeMap<u32, Pair>, pair: Pair) -> Result<()> {
    let number = shelf.keys().next_back().unwrap_or(&0).checked_add(1).context("its old keys need lower numbers")?;
    shelf.insert(number, pair);
    Ok(())
}

impl Bundle {
    pub fn rotation(&self, key: Key) -> &Rotation {
        &self.rotations[key as usize]
    }

    pub fn rotations_under_way(&self) -> Vec<Key> {
        Key::ALL.into_iter().filter(|key| self.rotation(*key).is_under_way()).collect()
    }

    /// The name of the entry with the key that the last finished rotation replaced.
    pub fn retired_entry(&self, key: Key) -> Option<String> {
        let number = self.rotation(key).retired.keys().next_back()?;
        Some(format!("{PREFIX}{}_retired_{number}", key.entry()))
    }

    /// Whether the two CAs of a rotation have a trusted certificate in common, such as their root.
    pub fn rotation_shares_trust(&self, key: Key) -> bool {
        let blocks = |pair: &Pair| pki::pem_blocks(&pair.certificate, "CERTIFICATE");
        let others = self.rotation(key).other().map(blocks).unwrap_or_default();
        blocks(&self.in_use(key)).iter().any(|block| others.contains(block))
    }

    pub fn rotate(&mut self, key: Key, direction: Move) -> Result<()> {
        let mut rotation = self.rotation(key).clone();
        match (direction, rotation.next.take(), rotation.previous.take()) {
            (Move::On, None, None) => rotation.next = Some(self.accept(key, key.generate()?)?),
            (Move::On, Some(next), _) => rotation.previous = Some(self.switch(key, next)?),
            (Move::On, _, Some(previous)) => keep(&mut rotation.retired, previous)?,
            (Move::StartWith(pair), None, None) => rotation.next = Some(self.accept(key, pair)?),
            (Move::Resume, None, None) => {
                let (_, pair) = rotation.withdrawn.pop_last().context("no rotation of it was called off")?;
                rotation.next = Some(self.accept(key, pair)?);
            }
            (Move::StartWith(_) | Move::Resume, ..) => {
                bail!("its rotation has begun, and has its new key; go on without options, or call it off with --back")
            }
            (Move::Back, Some(next), _) => keep(&mut rotation.withdrawn, next)?,
            (Move::Back, _, Some(previous)) => rotation.next = Some(self.switch(key, previous)?),
            (Move::Back, None, None) => {
                let (_, pair) = rotation.retired.pop_last().context("there is no step to go back from")?;
                rotation.previous = Some(pair);
            }
        }
        self.rotations[key as usize] = rotation;
        Ok(())
    }

    /// Returns `new` if it can succeed the key in use.
    fn accept(&self, key: Key, new: Pair) -> Result<Pair> {
        key.verify(&self.in_use(key)).context("the present key cannot be trusted beside another")?;
        key.verify(&new)?;
        let new_identity = identity(&new.key);
        for other in Key::ALL {
            let trusted = [Some(&self.in_use(other)), self.rotation(other).other()].map(|pair| pair.cloned());
            let is_same = trusted.iter().flatten().any(|pair| identity(&pair.key) == new_identity);
            ensure!(!is_same, "the new key is one that {} has already", other.name());
        }
        Ok(if key.is_ca() { Authority::from(new).stored() } else { new })
    }

    /// Puts `pair` in use, with new shared certificates from it. Returns the key that was in use.
    fn switch(&mut self, key: Key, pair: Pair) -> Result<Pair> {
        let before = self.put_in_use(key, pair);
        match key {
            Key::Ca => self.minion = Pair::default(),
            Key::EtcdCa => self.minion_etcd = Pair::default(),
            _ => {}
        }
        self.update(Renewal::default())?;
        Ok(before)
    }

    /// The rotations as a file stores them.
    pub(super) fn rotation_entries(&self) -> Vec<(String, Value)> {
        let of_key = |key: Key| {
            let entry = move |(end, pair)| (format!("{PREFIX}{}_{end}", key.entry()), key.stored(pair));
            self.rotation(key).all().map(entry)
        };
        Key::ALL.into_iter().flat_map(of_key).collect()
    }

    /// Takes in one of a file's entries, if it is a rotation's.
    pub(super) fn read_rotation_entry(&mut self, name: &str, stored: impl FnOnce() -> Value) -> Result<()> {
        let split = |key: Key| Some((key, name.strip_prefix(PREFIX)?.strip_prefix(key.entry())?.strip_prefix('_')?));
        let Some((key, end)) = Key::ALL.into_iter().find_map(split) else { return Ok(()) };
        let number = |shelf| {
            let digits: &str = end.strip_prefix(shelf)?;
            digits.parse::<u32>().ok().filter(|number| number.to_string() == digits)
        };
        let rotation = &mut self.rotations[key as usize];
        match (end, number("retired_"), number("withdrawn_")) {
            ("next" | "previous", ..) if rotation.is_under_way() => bail!("a key has a next or a previous, not both"),
            ("next", ..) => rotation.next = Some(key.read(stored())?),
            ("previous", ..) => rotation.previous = Some(key.read(stored())?),
            (_, Some(number), _) => drop(rotation.retired.insert(number, key.read(stored())?)),
            (_, _, Some(number)) => drop(rotation.withdrawn.insert(number, key.read(stored())?)),
            _ => {}
        }
        Ok(())
    }
}
