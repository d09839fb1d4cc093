//! Tests through the command line. They share one binary, since each more would have to be linked.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod addons;
mod bundle_choice;
mod bundle_file;
mod canaries;
mod certificates;
mod checks;
mod classic;
mod cloud;
mod commands;
mod diagnostics;
mod disks;
mod docs;
mod extensions;
mod faults;
mod findings;
mod flags;
mod flannel;
mod frozen;
mod golden;
mod hardening;
mod host;
mod layers;
mod leftovers;
mod limits;
mod netboot;
mod networks;
mod operating_systems;
mod output;
mod pools;
mod reboots;
mod restarts;
mod secrecy;
mod secrets;
mod settings;
mod stacks;
mod templates;
mod user_data;
mod versions;
mod wiring;
mod written_by;
