//! Reads a bbolt database, page by page. Its free pages hold old data, so a search of its bytes would mislead.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};

const MAGIC: u64 = 0xED0C_DAED;
const HEADER_BYTES: usize = 16;
const ELEMENT_BYTES: usize = 16;
const BRANCH: u64 = 1;
const MALFORMED: &str = "its database is malformed";

type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<()>;

pub struct Database<'a> {
    file: &'a File,
    length: u64,
    page_bytes: u64,
    root: u64,
}

/// The little-endian number of `width` bytes at `at`.
fn number(bytes: &[u8], at: usize, width: usize) -> Result<u64> {
    let digits = bytes.get(at..at + width).context(MALFORMED)?;
    Ok(digits.iter().rev().fold(0, |number, digit| number << 8 | u64::from(*digit)))
}

impl<'a> Database<'a> {
    pub fn open(file: &'a File) -> Result<Self> {
        let meta = |offset| {
            let mut meta = [0; 80];
            file.read_exact_at(&mut meta, offset).context("it is too short")?;
            ensure!(number(&meta, 16, 4)? == MAGIC, "it is no database of etcd's");
            Ok(meta)
        };
        let first = meta(0)?;
        let page_bytes = number(&first, 24, 4)?;
        ensure!(page_bytes >= 512, MALFORMED);
        let second = meta(page_bytes)?;
        // The one with the later transaction counts.
        let newer = if number(&second, 64, 8)? > number(&first, 64, 8)? { second } else { first };
        Ok(Self { file, length: file.metadata()?.len(), page_bytes, root: number(&newer, 32, 8)? })
    }

    /// Every key and value of a bucket, in the order of the keys.
    pub fn each(&self, bucket: &[u8], visit: Visit) -> Result<()> {
        let mut found = None;
        self.walk(self.page(self.root)?, &mut |name, value| {
            found = found.take().or((name == bucket).then(|| value.to_vec()));
            Ok(())
        })?;
        let Some(bucket) = found else { return Ok(()) };
        match number(&bucket, 0, 8)? {
            // A small bucket has its one page within its own value.
            0 => self.walk(bucket.get(16..).context(MALFORMED)?.to_vec(), visit),
            root => self.walk(self.page(root)?, visit),
        }
    }

    fn page(&self, id: u64) -> Result<Vec<u8>> {
        let start = id.checked_mul(self.page_bytes).filter(|start| *start < self.length).context(MALFORMED)?;
        let mut header = [0; HEADER_BYTES];
        self.file.read_exact_at(&mut header, start).context(MALFORMED)?;
        let length = (number(&header, 12, 4)? + 1).saturating_mul(self.page_bytes);
        ensure!(length <= self.length - start, MALFORMED);
        let mut page = vec![0; length.try_into()?];
        self.file.read_exact_at(&mut page, start)?;
        Ok(page)
    }

    fn walk(&self, mut page: Vec<u8>, visit: Visit) -> Result<()> {
        let (mut pending, mut seen) = (Vec::new(), HashSet::new());
        loop {
            let elements = (0..number(&page, 10, 2)? as usize).map(|index| HEADER_BYTES + index * ELEMENT_BYTES);
            if number(&page, 8, 2)? & BRANCH != 0 {
                for element in elements.rev() {
                    pending.push(number(&page, element + 8, 8)?);
                }
            } else {
                for element in elements {
                    let field = |at| number(&page, element + at, 4).map(|number| number as usize);
                    let (start, key, value) = (element + field(4)?, field(8)?, field(12)?);
                    let (key, value) = page.get(start..start + key + value).context(MALFORMED)?.split_at(key);
                    visit(key, value)?;
                }
            }
            let Some(next) = pending.pop() else { return Ok(()) };
            ensure!(seen.insert(next), MALFORMED);
            page = self.page(next)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    /// Two meta pages, a root with the bucket `key`, and that bucket's branch and leaf.
    fn database() -> Vec<u8> {
        let mut bytes = vec![0; 5 * 512];
        let mut put = |page: usize, at: usize, numbers: &[u32], text: &[u8]| {
            let data = numbers.iter().flat_map(|number| number.to_le_bytes()).chain(text.iter().copied());
            data.enumerate().for_each(|(index, byte)| bytes[page * 512 + at + index] = byte);
        };
        (0..2).for_each(|page| put(page, 16, &[MAGIC as u32, 2, 512, 0, 2], b""));
        put(2, 8, &[1 << 16 | 2, 0, 1, 16, 3, 16], b"key\x03");
        put(3, 8, &[1 << 16 | 1, 0, 0, 0, 4], b"");
        put(4, 8, &[1 << 16 | 2, 0, 0, 16, 1, 2], b"abc");
        bytes
    }

    fn entries(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        let mut found = Vec::new();
        Database::open(&file)?.each(b"key", &mut |key, value| {
            found.extend([key.to_vec(), value.to_vec()]);
            Ok(())
        })?;
        Ok(found)
    }

    #[test]
    fn a_branch_that_leads_to_itself_is_malformed() {
        let mut bytes = database();
        assert_eq!(entries(&bytes).unwrap(), [&b"a"[..], b"bc"]);
        bytes[3 * 512 + 24] = 3;
        assert_eq!(entries(&bytes).unwrap_err().to_string(), MALFORMED);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn no_damage_makes_it_panic(damage in prop::collection::vec((0..5_usize, 8..48_usize, any::<u8>()), 1..4)) {
            let mut bytes = database();
            damage.into_iter().for_each(|(page, at, byte)| bytes[page * 512 + at] = byte);
            prop_assert!(entries(&bytes).map_or(true, |found| found.len() % 2 == 0));
        }
    }
}
