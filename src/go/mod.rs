//! Values, parsed as Go's standard library, pflag and Kubernetes parse them.
//!
//! Each function returns the parsed value, or advice that can stand as a finding's help. The advice never repeats the
//! value, which may be a secret.

mod lists;
mod net;
mod numbers;
mod tls;
mod units;
mod yaml;

pub use lists::{cpu_list, csv, map, pairs, thresholds};
pub use net::{Url, cidr, host_port, ip, port, port_range, url};
pub use numbers::{decimal, float, integer, switch, unsigned};
pub use tls::{tls_cipher, tls_version};
pub use units::{SECOND, duration, quantity};
pub use yaml::Scalar;

/// The value, or how to write one.
pub type Parsed<T> = Result<T, String>;
