use std::path::PathBuf;

use anyhow::Result;

use super::Verdict;
use super::console::Console;
use crate::rehearsal::{self, Folder, image};
use crate::text::escape;

/// Stop the machines of `try up`, and remove their disks and keys
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln try down")]
pub struct Args {
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub struct Place {
    /// The rehearsal's folder [default: ~/.local/state/kubekiln/try]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl Place {
    pub fn path(&self) -> Result<PathBuf> {
        Folder::locate(self.dir.as_deref())
    }

    pub fn down_command(&self) -> String {
        let given = self.dir.as_ref().and_then(|_| self.path().ok());
        let option = given.map(|path| format!(" --dir {}", escape::sh_word(&path.display().to_string())));
        format!("kubekiln try down{}", option.unwrap_or_default())
    }
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let path = args.place.path()?;
    let Some(folder) = Folder::open(&path)? else {
        return console.say(format!("there is no rehearsal in {}", path.display()));
    };
    let image = folder.record().ok().flatten().map(|record| record.image);
    rehearsal::stop_machines(&folder)?;
    folder.remove()?;
    console.say(format!("removed the rehearsal in {}", path.display()))?;
    if let Some(image) = image.filter(|image| image::cache().is_ok_and(|cache| image.starts_with(cache))) {
        console.say(format!("kept the system's image for the next time; you may delete it: {}", image.display()))?;
    }
    Ok(Verdict::Fine)
}
