//! The virtual machines, and the switch between them.
//!
//! Each machine has two cards. One is on the switch, and has the node's address. The other is behind QEMU's own NAT: it is
//! the way out, and the way in from this computer's loopback. Neither needs root.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::folder::{Folder, MACHINES, Record, SWITCH};
use super::parameters::{SYSTEM_DISK, disks_of};
use super::qemu;
use super::roster::Guest;
use crate::output::{Existing, write_file};
use crate::params::{Machine, Params};

pub const CONSOLE: &str = "console.log";
const CONFIG: &str = "config.ign";
/// A range for documentation. QEMU's usual one, 10.0.2.0/24, may be the pods' or a real network.
const NAT_RANGE: &str = "198.51.100.0/24";

fn inside(guest: &Guest) -> String {
    format!("{MACHINES}/{}", guest.name)
}

pub fn folder_of(folder: &Folder, guest: &Guest) -> PathBuf {
    folder.path.join(inside(guest))
}

/// Gives each machine its Ignition config, and a disk with the system.
pub fn create_machines(folder: &Folder, record: &Record, configs: &[(&Machine, String)]) -> Result<()> {
    for (machine, config) in configs {
        let own = folder.make(format!("{MACHINES}/{}", machine.name))?;
        write_file(&own.join(CONFIG), config.as_bytes(), 0o600, Existing::Refuse)?;
        let size = disks_of(&machine.profile.settings)[SYSTEM_DISK];
        qemu::create_disk(&own.join(format!("{SYSTEM_DISK}.qcow2")), size, Some(&record.image))?;
    }
    Ok(())
}

/// Starts those that do not run, and that `params` still has. Returns their names.
pub fn start_machines(folder: &Folder, record: &mut Record, params: &Params) -> Result<Vec<String>> {
    let runs = |folder: PathBuf| qemu::running_in(&folder).is_some();
    // A machine finds the switch only as it starts. One that a killed `try up` left alone may not listen yet.
    if !runs(folder.path.join(SWITCH)) || !record.guests.iter().any(|guest| runs(folder_of(folder, guest))) {
        stop_machines(folder)?;
        folder.make(SWITCH)?;
        qemu::start(&folder.path, SWITCH, &switch(record.guests.len())).context("cannot start the switch")?;
    }
    let mut started = Vec::new();
    for index in 0..record.guests.len() {
        let guest = &record.guests[index];
        let Some(machine) = params.machines.iter().find(|machine| machine.name == guest.name) else { continue };
        if runs(folder_of(folder, guest)) {
            continue;
        }
        // Both are held until here, so they differ.
        let held = (free_port(guest.ssh_port)?, (index == 0).then(|| free_port(record.api_port)).transpose()?);
        record.guests[index].ssh_port = held.0.local_addr()?.port();
        let mut forwards = vec![(record.guests[index].ssh_port, 22)];
        if let Some(listener) = &held.1 {
            record.api_port = listener.local_addr()?.port();
            forwards.push((record.api_port, params.cluster.kubernetes_port));
        }
        drop(held);
        folder.save(record)?;

        let guest = &record.guests[index];
        let arguments = [qemu::computer(record.size)?, disks(folder, guest, machine)?, cards(guest, index, &forwards)];
        qemu::start(&folder.path, &inside(guest), &arguments.concat())
            .with_context(|| format!("cannot start {}", guest.name))?;
        started.push(guest.name.clone());
    }
    Ok(started)
}

/// Needs no record, which may be missing or damaged.
pub fn stop_machines(folder: &Folder) -> Result<()> {
    let machines = folder.path.join(MACHINES).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    qemu::stop(&Vec::from_iter(machines.chain([folder.path.join(SWITCH)])))
}

/// `last` if it is still free, so that a kubeconfig that was copied goes on working.
fn free_port(last: u16) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    bind(last).or_else(|_| bind(0)).context("cannot listen on 127.0.0.1")
}

fn options<const N: usize>(pairs: [(&str, String); N]) -> impl Iterator<Item = String> {
    pairs.into_iter().flat_map(|(option, value)| [option.to_owned(), value])
}

/// A QEMU with no machine, and a hub that has a socket for each guest.
fn switch(ports: usize) -> Vec<String> {
    let port = |index| {
        options([
            ("-netdev", format!("stream,id=cable{index},server=on,addr.type=unix,addr.path={SWITCH}/{index}")),
            ("-netdev", format!("hubport,id=port{index},hubid=0,netdev=cable{index}")),
        ])
    };
    options([("-machine", "none".to_owned())]).chain((0..ports).flat_map(port)).collect()
}

fn cards(guest: &Guest, index: usize, forwards: &[(u16, u16)]) -> Vec<String> {
    let forwards: String =
        forwards.iter().map(|(ours, theirs)| format!(",hostfwd=tcp:127.0.0.1:{ours}-:{theirs}")).collect();
    let cards = options([
        ("-netdev", format!("user,id=nat,net={NAT_RANGE},ipv6=off{forwards}")),
        ("-device", format!("virtio-net-pci,netdev=nat,romfile=,mac=52:54:00:6b:00:{index:02x}")),
        ("-netdev", format!("stream,id=cable,server=off,addr.type=unix,addr.path={SWITCH}/{index}")),
        ("-device", format!("virtio-net-pci,netdev=cable,romfile=,mac={}", guest.mac)),
    ]);
    cards.collect()
}

/// The config, the console and the disks. A disk that the parameters have gained is made now.
fn disks(folder: &Folder, guest: &Guest, machine: &Machine) -> Result<Vec<String>> {
    let own = inside(guest);
    let mut arguments = Vec::from_iter(options([
        // Flatcar reads Fedora CoreOS's key too.
        ("-fw_cfg", format!("name=opt/com.coreos/config,file={own}/{CONFIG}")),
        ("-serial", format!("file:{own}/{CONSOLE}")),
    ]));
    let mut disks = Vec::from_iter(disks_of(&machine.profile.settings));
    disks.sort_by_key(|(serial, _)| serial != SYSTEM_DISK);
    for (order, (serial, mib)) in disks.iter().enumerate() {
        let file = format!("{own}/{serial}.qcow2");
        if serial != SYSTEM_DISK && !folder.path.join(&file).exists() {
            qemu::create_disk(&folder.path.join(&file), *mib, None)?;
        }
        arguments.extend(options([
            ("-drive", format!("if=none,id={serial},format=qcow2,file={file},discard=unmap,detect-zeroes=unmap")),
            ("-device", format!("virtio-blk-pci,drive={serial},serial={serial},bootindex={order}")),
        ]));
    }
    Ok(arguments)
}
