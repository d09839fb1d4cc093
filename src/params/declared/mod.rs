//! Every parameter, with its type, its default and its line in the reference.

pub mod access;
pub mod addons;
pub mod aliases;
pub mod backup;
pub mod cluster;
pub mod disks;
pub mod extensions;
pub mod ignition;
pub mod kubeadm;
pub mod links;
pub mod machine;
pub mod stack;
pub mod updates;
pub mod values;
