//! The system's disk image: the user's own, or the official one, fetched and verified once and then kept.

mod download;
mod release;
mod signature;

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::folder::{DOWNLOAD, Folder, users_folder};
use super::interrupt::Interrupt;
use crate::params::Params;
use crate::text::digest;
use download::Downloader;
use release::Site;

/// The first bytes of a file that needs this program first.
const COMPRESSED: [(&[u8], &str); 4] =
    [(b"\xfd7zXZ\0", "unxz"), (b"BZh", "bunzip2"), (b"\x1f\x8b", "gunzip"), (b"\x28\xb5\x2f\xfd", "unzstd")];

pub fn cache() -> Result<PathBuf> {
    users_folder("XDG_CACHE_HOME", ".cache", "images")
}

/// The whole path of the file that `--image` names.
pub fn given(path: &Path) -> Result<PathBuf> {
    let cannot_read = || format!("cannot read the image {}", path.display());
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)).with_context(cannot_read)?;
    match COMPRESSED.iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, program)) => bail!("{} is compressed; run `{program}` on it, and name the result", path.display()),
        None if start.is_empty() => bail!("the image {} is empty", path.display()),
        None => path.canonicalize().with_context(cannot_read),
    }
}

pub struct Fetch<'a> {
    pub params: &'a Params,
    /// OpenPGP keys to trust in place of the system's own.
    pub signing_key: Option<&'a Path>,
    pub folder: &'a Folder,
    pub interrupt: &'a Interrupt,
    pub tell: &'a dyn Fn(&str),
    /// Gets the number of bytes so far, and then `None`.
    pub progress: &'a dyn Fn(Option<u64>),
}

impl Fetch<'_> {
    pub fn official(&self) -> Result<PathBuf> {
        let site = Site::new(self.params);
        let own_key = self.signing_key.map(crate::source::read_bytes).transpose()?;
        // What another key vouches for is never taken for the official image.
        let signer = own_key.as_ref().map_or("official".to_owned(), |key| format!("key-{}", digest(key, 16)));
        let shelf = cache()?.join(format!("{}-{signer}", site.name()));
        let downloader = Downloader { interrupt: self.interrupt, progress: self.progress };
        let version = match site.version(&downloader) {
            Ok(version) => version,
            Err(error) => {
                self.interrupt.check()?;
                let Some(kept) = newest_in(&shelf) else { return Err(error) };
                (self.tell)(&format!("{error:#}\nusing {}, which was fetched before", kept.display()));
                return Ok(kept);
            }
        };
        let kept = shelf.join(format!("{version}.qcow2"));
        if kept.is_file() {
            (self.tell)(&format!("using {}", kept.display()));
            return Ok(kept);
        }

        let work = self.folder.make(DOWNLOAD)?;
        let (url, mut image) = (site.image(&version), work.join("image"));
        let keys = match own_key {
            Some(keys) => signature::Keyring::new(&work, &keys, None),
            None => signature::Keyring::new(&work, &downloader.bytes(&site.keys())?, site.fingerprint()),
        }?;
        let signature = downloader.bytes(&format!("{url}.sig"))?;
        (self.tell)(&format!("fetching {url}"));
        downloader.file(&url, &image)?;
        let signer = keys.verify(&image, &signature).with_context(|| format!("{url} is refused"))?;
        (self.tell)(&format!("its signature is good, from the key {signer}"));
        if url.ends_with(".xz") {
            image = self.unpacked(&image).with_context(|| format!("cannot unpack {url}"))?;
        }
        keep(&image, &kept).with_context(|| format!("cannot write {}", kept.display()))?;
        fs::remove_dir_all(&work)?;
        Ok(kept)
    }

    fn unpacked(&self, packed: &Path) -> Result<PathBuf> {
        let path = packed.with_extension("unpacked");
        let mut reader = lzma_rust2::XzReader::new(BufReader::new(File::open(packed)?), true);
        let mut file = File::create(&path)?;
        while std::io::copy(&mut (&mut reader).take(4 << 20), &mut file)? > 0 {
            self.interrupt.check()?;
        }
        Ok(path)
    }
}

fn newest_in(shelf: &Path) -> Option<PathBuf> {
    let images = shelf.read_dir().ok()?.flatten().map(|entry| entry.path());
    let numbers = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Vec::from_iter(name.split('.').map_while(|number| number.parse::<u64>().ok()))
    };
    images.filter(|path| path.extension().is_some_and(|it| it == "qcow2")).max_by_key(numbers)
}

/// An image has its name only once it is whole and on the disk.
fn keep(image: &Path, kept: &Path) -> std::io::Result<()> {
    let shelf = kept.parent().unwrap_or(kept);
    fs::create_dir_all(shelf)?;
    File::open(image)?.sync_all()?;
    fs::rename(image, kept).or_else(|_on_another_disk| {
        let mut copy = tempfile::NamedTempFile::new_in(shelf)?;
        std::io::copy(&mut File::open(image)?, &mut copy)?;
        copy.as_file().sync_all()?;
        Ok(copy.persist(kept).map(drop)?)
    })
}
