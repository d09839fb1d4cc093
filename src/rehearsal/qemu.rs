//! QEMU's processes. Each outlives kubekiln, and is found again by the lock on its PID file.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Flock, FlockType, Pid, Signal, fcntl_getlk, kill_process};
use serde::{Deserialize, Serialize};

use super::HOST_ARCH;
use super::programs::{Program, output_of};

/// The first with `-netdev stream`.
const OLDEST: (u32, u32) = (7, 2);
const PID_FILE: &str = "qemu.pid";
pub const LOG: &str = "qemu.log";
const LONGEST_START: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub memory_mib: u32,
    pub cpus: u8,
}

/// `None` if the machines have to be emulated.
pub fn accelerator() -> Option<&'static str> {
    match cfg!(target_os = "macos") {
        true => Some("hvf"),
        false => File::options().read(true).write(true).open("/dev/kvm").ok().map(|_| "kvm"),
    }
}

pub fn check_version() -> Result<()> {
    let said = output_of(Program::Qemu.command().arg("--version"))?;
    let version = said.split_whitespace().skip_while(|word| *word != "version").nth(1).unwrap_or_default();
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    let is_old = numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST);
    ensure!(!is_old, "`try` needs QEMU {}.{} or later, and this is {version}", OLDEST.0, OLDEST.1);
    Ok(())
}

/// The arguments for a computer of this one's kind, with no disk or card yet.
pub fn computer(size: Size) -> Result<Vec<String>> {
    let (machine, emulated_cpu) = match HOST_ARCH {
        "arm64" => ("virt,gic-version=max", "cortex-a72"),
        _ => ("q35", "Westmere"),
    };
    let mut arguments = vec![("-machine", machine.to_owned())];
    // QEMU goes on to the next accelerator if one fails, as in a virtual machine. `max` is `host` where that works.
    arguments.extend(accelerator().into_iter().chain(["tcg"]).map(|name| ("-accel", name.to_owned())));
    arguments.push(("-cpu", accelerator().map_or(emulated_cpu, |_| "max").to_owned()));
    arguments.extend([("-m", size.memory_mib.to_string()), ("-smp", size.cpus.to_string())]);
    arguments.push(("-device", "virtio-rng-pci".to_owned()));
    if HOST_ARCH == "arm64" {
        arguments.push(("-bios", arm_firmware()?.display().to_string()));
    }
    Ok(arguments.into_iter().flat_map(|(option, value)| [option.to_owned(), value]).collect())
}

fn arm_firmware() -> Result<PathBuf> {
    let beside_qemu = Program::Qemu.path().map(|qemu| qemu.with_file_name("../share/qemu/edk2-aarch64-code.fd"));
    let of_linux =
        ["/usr/share/qemu-efi-aarch64/QEMU_EFI.fd", "/usr/share/edk2/aarch64/QEMU_EFI.fd"].map(PathBuf::from);
    let found = beside_qemu.into_iter().chain(of_linux).find(|path| path.is_file());
    found.context("QEMU has no UEFI firmware for Arm; install qemu-efi-aarch64 with apt, or edk2-aarch64 with dnf")
}

/// Returns once QEMU runs. It works in `root`, so that its sockets have short paths. `own` is its folder in there.
pub fn start(root: &Path, own: &str, arguments: &[String]) -> Result<()> {
    let log_path = root.join(own).join(LOG);
    // The last QEMU may still be ending, and have the old one locked.
    let _ = std::fs::remove_file(&log_path);
    let log = File::create(&log_path).with_context(|| format!("cannot write {}", log_path.display()))?;
    // QEMU inherits this lock, and so has it before it has a PID file.
    log.lock().with_context(|| format!("cannot lock {}", log_path.display()))?;
    let (mut monitor, theirs) = UnixStream::pair()?;
    let mut child = (Program::Qemu.command().current_dir(root))
        .args(["-nodefaults", "-no-user-config", "-display", "none", "-pidfile", &format!("{own}/{PID_FILE}")])
        .args(["-chardev", "socket,id=monitor,fd=0", "-mon", "chardev=monitor,mode=control"])
        .args(arguments)
        .stdin(OwnedFd::from(theirs))
        .stdout(log.try_clone()?)
        .stderr(log)
        // Out of the reach of the terminal's signals.
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot run `{}`", Program::Qemu.name()))?;
    // It answers only once it has opened every disk and port.
    monitor.set_read_timeout(Some(LONGEST_START))?;
    let is_asked = monitor.write_all(b"{\"execute\": \"qmp_capabilities\"}\n").is_ok();
    if !is_asked || !BufReader::new(monitor).lines().map_while(Result::ok).any(|line| line.contains("\"return\"")) {
        let _ = child.kill();
        child.wait()?;
        bail!("QEMU did not start: {}", std::fs::read_to_string(&log_path).unwrap_or_default().trim());
    }
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// The kernel says who holds the lock, so this is never a process that has merely got an old number.
pub fn running_in(folder: &Path) -> Option<Pid> {
    holder_of(&pid_file(folder)?)
}

/// Waits for a QEMU that has not written it yet, as one that a killed `try up` has just started.
fn pid_file(folder: &Path) -> Option<File> {
    let log = File::open(folder.join(LOG));
    let is_starting = || log.as_ref().is_ok_and(|log| matches!(log.try_lock_shared(), Err(TryLockError::WouldBlock)));
    let deadline = Instant::now() + LONGEST_START;
    loop {
        let held = File::open(folder.join(PID_FILE)).ok().filter(|file| holder_of(file).is_some());
        if held.is_some() || !is_starting() || Instant::now() > deadline {
            return held;
        }
        std::thread::sleep(PAUSE);
    }
}

fn holder_of(pid_file: &File) -> Option<Pid> {
    fcntl_getlk(pid_file, &Flock::from(FlockType::WriteLock)).ok()??.pid
}

/// Returns when they have ended.
pub fn stop(folders: &[PathBuf]) -> Result<()> {
    // QEMU removes its PID file before it ends, so each is held open.
    let files: Vec<File> = folders.iter().filter_map(|folder| pid_file(folder)).collect();
    let holders = || Vec::from_iter(files.iter().filter_map(holder_of));
    for signal in [Signal::TERM, Signal::KILL] {
        for pid in holders() {
            let _ = kill_process(pid, signal);
        }
        let deadline = Instant::now() + Duration::from_secs(10);
        while !holders().is_empty() && Instant::now() < deadline {
            std::thread::sleep(PAUSE);
        }
    }
    ensure!(holders().is_empty(), "QEMU cannot be stopped; run this as the user that ran `try up`");
    Ok(())
}

/// A blank disk, or one that begins as `image` and leaves that unchanged.
pub fn create_disk(path: &Path, mib: u64, image: Option<&Path>) -> Result<()> {
    let mut command = Program::QemuImg.command();
    command.args(["create", "-q", "-f", "qcow2"]);
    let mut bytes = mib.saturating_mul(1 << 20);
    if let Some(image) = image {
        let facts = output_of(Program::QemuImg.command().args(["info", "--output=json"]).arg(image))?;
        let facts: serde_json::Value = serde_json::from_str(&facts).context("cannot read what `qemu-img info` says")?;
        bytes = bytes.max(facts["virtual-size"].as_u64().unwrap_or(0));
        command.args(["-F", facts["format"].as_str().unwrap_or("raw"), "-b"]).arg(image);
    }
    output_of(command.arg(path).arg(bytes.to_string())).map(drop)
}
