//! What a stack update does with another value. Each parameter that a stack has names one of these, or an [`Update`] itself.

use crate::params::shape::Update::{self, InPlace, NewServers, OnlyByApply, Refused};

pub const NEW_IMAGE: Update =
    OnlyByApply("`kubekiln apply --stack` gives it to new servers, and `kubekiln replace` to a running one");
pub const NEW_FLAVOR: Update = NEW_IMAGE;
pub const MORE_MASTERS: Update = OnlyByApply(
    "`kubekiln apply --stack` adds masters to a stack that has a load balancer, and nothing takes one away",
);

pub const REPLACES_SERVERS: Update = Refused("every server would be replaced, and etcd lost");
pub const REPLACES_POOL: Update =
    Refused("every server of the pool would be replaced at once; add a new pool, and then remove this one");
pub const CHANGES_VOLUMES: Update = Refused("running servers would be replaced, or have their volumes changed");
pub const MOVES_ETCD: Update = Refused("Heat would detach, move or replace the volumes that hold etcd's data");
pub const REPLACES_BALANCER: Update = Refused("the load balancer would be replaced, and the API's address with it");
pub const MOVES_API: Update = Refused("the API would get an address that its certificate lacks");
pub const REPLACES_FLOATING_IPS: Update = Refused("every floating IP would be replaced, the API's too");
pub const REPLACES_PORTS: Update = Refused("every server's port would be replaced");
pub const FORGETS_SIGNALS: Update = Refused("Heat would forget the signals of the running nodes, which send no more");
pub const LOSES_API: Update = Refused("new servers would not reach the running API");
pub const LOSES_SERVICES: Update = Refused("pods on new servers would not find the cluster's Services");
pub const SPLITS_PODS: Update = Refused("new servers would not join the running pod network");
pub const OTHER_SIGNER: Update = Refused("new servers would get certificates that the cluster does not trust");

pub const NEW_API_RULES: Update = InPlace("the masters' security group and any load balancer get the new ranges");
pub const NEW_RULES: Update = InPlace("a security group gets new rules");
pub const NEW_NAME_SERVERS: Update = InPlace("the subnet is updated, and servers see it at their next DHCP lease");

pub const NEW_PROVIDER: Update = NewServers(
    "run `kubekiln apply` before adding a minion, which never gets ready if it expects a controller that the masters lack",
);
pub const NEW_VERSION: Update =
    NewServers("the masters keep their version, and a minion's minor must not be above theirs");
