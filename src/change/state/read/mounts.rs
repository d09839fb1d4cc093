//! Which folder of the host a path in a container is.

use serde_json::Value;

use super::Settings;
use crate::layout::{is_within, resolved};

pub struct Mount {
    target: String,
    /// A path of the host, or the name of a volume of another kind.
    source: String,
    is_read_only: bool,
}

impl Mount {
    pub fn of_pod(spec: &Value, container: &Value) -> Vec<Self> {
        let mount = |mount: &Value| {
            let volume = spec["volumes"].as_array()?.iter().find(|volume| volume["name"] == mount["name"])?;
            let below = mount["subPath"].as_str().unwrap_or_default();
            Some(Self {
                target: resolved("", mount["mountPath"].as_str()?),
                source: match volume["hostPath"]["path"].as_str() {
                    Some(path) => resolved(path, below),
                    None => format!("volume {}", volume["name"]),
                },
                is_read_only: mount["readOnly"] == true,
            })
        };
        container["volumeMounts"].as_array().into_iter().flatten().filter_map(mount).collect()
    }

    /// From rkt's `--volume NAME,source=PATH` and `--mount volume=NAME,target=PATH`. The system's wrapper mounts the
    /// program's own folders where the host has them.
    pub fn of_rkt(arguments: &str) -> Vec<Self> {
        fn option<'w>(word: &'w str, name: &str) -> Option<&'w str> {
            word.split(',').find_map(|option| option.strip_prefix(name))
        }
        let words =
            || arguments.split_whitespace().map(|it| it.trim_start_matches("--volume=").trim_start_matches("--mount="));
        let mount = |word| {
            let name = option(word, "volume=")?;
            let volume = words().find(|volume| volume.split(',').next() == Some(name))?;
            Some(Self {
                target: resolved("", option(word, "target=")?),
                source: option(volume, "source=").map_or_else(|| format!("volume {name}"), |path| resolved("", path)),
                is_read_only: option(volume, "readOnly=") == Some("true"),
            })
        };
        let host = Self { target: "/".to_owned(), source: String::new(), is_read_only: false };
        std::iter::once(host).chain(words().filter_map(mount)).collect()
    }

    fn place_of(&self, path: &str) -> String {
        let below = path.strip_prefix(self.target.trim_end_matches('/')).unwrap_or_default();
        let access = if self.is_read_only { " read-only" } else { "" };
        format!("{}{below}{access}", self.source.trim_end_matches('/'))
    }
}

impl Settings {
    /// Where the program's `folder` is kept, and then each mount that puts something else inside it.
    pub fn places_of(&self, folder: &str) -> Vec<String> {
        let Some(mounts) = &self.mounts else { return vec![folder.to_owned()] };
        let holder = mounts.iter().filter(|mount| is_within(folder, &mount.target)).max_by_key(|it| it.target.len());
        let Some(holder) = holder else { return vec![format!("container {folder}")] };
        let inside = mounts.iter().filter(|mount| mount.target != folder && is_within(&mount.target, folder));
        let covering = inside.filter(|mount| mount.place_of(&mount.target) != holder.place_of(&mount.target));
        std::iter::once(holder.place_of(folder)).chain(covering.map(|mount| mount.place_of(&mount.target))).collect()
    }
}
