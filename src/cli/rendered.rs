//! Opening a folder that `render` wrote.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::console::Console;
use crate::node::{File, NodeConfig};
use crate::output::Kind;
use crate::review::golden::Tree;
use crate::review::{self, Masking, Snapshot, Subject, stack};
use crate::source::read_bytes;

/// `None` for any other folder.
pub fn snapshot(dir: &Path, masking: Masking, console: &mut Console) -> Result<Option<Snapshot>> {
    let Some(record) = Kind::Output.recorded(dir)? else { return Ok(None) };
    let mut snapshot = Snapshot::default();
    if record.paths.iter().any(|path| stack::rendered::is_top_file(path)) {
        let files = record.paths.iter().map(|path| Ok((path.clone(), read_bytes(&dir.join(path))?)));
        let read = stack::rendered::snapshot(&files.collect::<Result<Tree>>()?, masking);
        return read.map(Some).with_context(|| format!("cannot read the stack in {}", dir.display()));
    }
    let mut trees = BTreeMap::<&str, Vec<Rc<File>>>::new();
    for path in &record.paths {
        match path.split_once('/') {
            Some((node, on_node)) => trees.entry(node).or_default().push(file(&dir.join(path), format!("/{on_node}"))?),
            None => {
                let node = path.rsplit_once('.').map_or(path.as_str(), |(node, _)| node);
                let config = super::show::decode(&dir.join(path), console)?.config;
                snapshot.machines.insert(node.to_owned(), Subject { config, ..Subject::default() });
            }
        }
    }
    for (node, files) in trees {
        let mut config = NodeConfig::new(files, Rc::default());
        crate::secrecy::mark_api_logins(&mut config);
        // A tree has no users or units, so nothing can be said of a running node.
        snapshot.machines.insert(node.to_owned(), Subject { config, kind: review::Kind::Model, ..Subject::default() });
    }
    Ok(Some(snapshot))
}

fn file(path: &Path, on_node: String) -> Result<Rc<File>> {
    let content = read_bytes(path)?;
    let mode = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.permissions().mode();
    Ok(Rc::new(File::new(on_node, content, mode & 0o7777)))
}
