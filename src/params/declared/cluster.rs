//! The parameters that hold for a whole cluster.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use strum::VariantNames;

use super::access::{Audit, Hardening, Oidc, PodSecurity};
use super::addons::Addon;
use super::backup::EtcdBackup;
use super::kubeadm::Kubeadm;
use super::stack::{AFFINITY_POLICIES, Ranges, Several, volume_size};
use super::updates;
use super::values::{CloudProvider, FlannelBackend, KubeProxy, NetworkDriver, Os, Secret, Signer, Target};
use crate::params::rules::*;
use crate::params::shape::*;

/// In a stack.
pub const MOST_MASTERS: u8 = 7;

parameters! {
    pub struct Cluster {
        /// Names the cluster in kubeconfigs, and its servers in a Heat stack.
        cluster_name: String = text(&NAME).default("kubernetes"),
        /// The nodes' operating system.
        os: Os = choice(Os::VARIANTS).derived("`container-linux` up to v1.18, else `flatcar`"),
        /// What `render` writes.
        format: Target = choice(Target::VARIANTS).derived("`cloud-config` on Container Linux, else `ignition`"),
        /// Who signs the nodes' certificates: the masters, with the CAs of a secrets bundle, or Magnum. In a Magnum driver the masters sign, with Magnum's CAs.
        certificates: Signer = choice(Signer::VARIANTS).derived("`magnum` with `magnum_url` or the format `magnum`, else `local`"),
        /// The cluster's secrets bundle, relative to the file that names it. `--secrets` wins. Unset, it is `secrets.yaml` beside the first parameter file.
        secrets: Option<String> = text(&LINE),
        /// The folder of [template overrides](../configure/templates.md), relative to the file that names it. `--templates` wins.
        templates: Option<String> = text(&LINE),
        /// How long the certificates that masters sign are valid. Nodes renew them 30 days before the end.
        certificate_days: u32 = integer(60..=3650).default("365"),
        /// Where nodes keep their certificates and keys.
        kube_certs_path: String = text(&DIRECTORY).default("/etc/kubernetes/ssl").late(Update::USER_DATA),
        /// The host's store of public CAs, which the control plane mounts.
        host_certs_path: String = text(&DIRECTORY).derived("`/etc/pki` on Fedora CoreOS, else `/usr/share/ca-certificates`").late(Update::USER_DATA),
        /// Serve the API and etcd in plain HTTP, with no authentication.
        tls_disabled: bool = boolean().default("false").classic().pinned(updates::LOSES_API),
        /// Private CAs that nodes trust, for downloads, registries and proxies.
        ca_certificates: Vec<String> = list(text(&CERTIFICATE)),

        /// Where nodes reach the API: the only master, a load balancer or a virtual address.
        api_address: Option<String> = text(&HOST).derived("the only master's `ip`"),
        /// Where people reach the API. It goes into the API's certificate and into `secrets kubeconfig`.
        api_public_address: Option<String> = text(&HOST).derived("`api_address`"),
        /// More names and addresses for the API's certificate.
        api_extra_names: Vec<String> = list(text(&CERTIFIED_NAME)),
        /// The masters hold `api_address` themselves, with kube-vip. They must share a layer 2 segment.
        api_vip: bool = boolean().default("false").current(),
        /// The API's port.
        kubernetes_port: u16 = integer(1..=65535).default("6443").pinned(updates::LOSES_API),
        /// Allow privileged containers.
        kube_allow_priv: bool = boolean().default("true").pinned(Update::USER_DATA),
        /// Admission plugins to enable. Before v1.10 this is the whole list, in order.
        admission_control_list: Vec<String> = list(text(&WORD)).pinned(Update::USER_DATA),
        /// Seconds before the first health probe of a control plane pod.
        system_pods_initial_delay: u32 = integer(0..=3600).default("30").pinned(Update::USER_DATA),
        /// Seconds that such a probe may take.
        system_pods_timeout: u32 = integer(1..=3600).default("5").pinned(Update::USER_DATA),
        /// Let ordinary pods run on masters.
        schedulable_masters: bool = boolean().default("false"),

        /// `cis` [meets the automated checks](../secure/hardening.md) of the CIS Kubernetes Benchmark for the control plane, etcd and nodes.
        hardening: Hardening = choice(Hardening::VARIANTS).default("none").current(),
        /// Record the API's requests in a log on each master. A policy's name alone is short for `{policy: NAME}`.
        audit: Option<Audit> = record(Audit::fields()).shorthand("policy").optional().derived("on with `hardening: cis`, else off"),
        /// Let people [log in](../secure/hardening.md#single-sign-on) with tokens from an OpenID Connect provider.
        oidc: Option<Oidc> = record(Oidc::fields()).optional(),
        /// The Pod Security Standards for namespaces that name none. A standard's name alone is short for `{enforce: NAME}`.
        pod_security: Option<PodSecurity> = record(PodSecurity::fields()).shorthand("enforce").optional().current(),
        /// Give kubelets serving certificates from the cluster's CA, and have the API server verify them.
        kubelet_serving_certificates: bool = boolean().derived("`true` on the current stack, unless you set kubelets' certificates yourself or have `kubeadm`"),
        /// Keep pods from a cloud's metadata service, where they could read their node's user data.
        metadata_guard: bool = boolean().default("true"),

        /// The [snapshots of etcd](../operate/backup.md) that each master saves. An interval alone is short for `{every: INTERVAL}`, and `false` for `{enabled: false}`.
        etcd_backup: EtcdBackup = record(EtcdBackup::fields()).shorthand("every"),

        /// The addresses of Services. Two ranges, one of each family, make the cluster dual stack; the first is primary.
        service_cidr: Vec<IpNet> = list(text(&CIDR)).default("10.254.0.0/16").pinned(updates::LOSES_SERVICES).in_heat("portal_network_cidr"),
        /// The addresses of pods, in the same families and order as `service_cidr`.
        pod_cidr: Vec<IpNet> = list(text(&CIDR)).default("10.100.0.0/16").pinned(updates::SPLITS_PODS).in_heat("flannel_network_cidr"),
        /// The prefix length of each node's share of the IPv4 pod range. In IPv6 it is 64.
        flannel_network_subnetlen: u8 = integer(8..=30).default("24").pinned(updates::SPLITS_PODS),
        /// The range that the nodes are in. It is kept from the proxy, and a Heat stack makes its network with it (10.0.0.0/24 if unset).
        fixed_network_cidr: Option<IpNet> = text(&CIDR).late(updates::REPLACES_PORTS),
        /// Accept ranges and addresses that overlap.
        allow_overlapping_ranges: bool = boolean().default("false"),
        /// The pod network. With `none`, bring a CNI plugin through `addons`.
        network_driver: NetworkDriver = choice(NetworkDriver::VARIANTS).default("flannel").pinned(updates::SPLITS_PODS),
        /// How flannel carries packets between nodes.
        flannel_backend: FlannelBackend = choice(FlannelBackend::VARIANTS).default("vxlan").pinned(updates::SPLITS_PODS),
        /// How kube-proxy provides Services. With `none`, [your network plugin](../configure/addons.md#your-own-network-plugin) must.
        kube_proxy: KubeProxy = choice(KubeProxy::VARIANTS).default("iptables"),
        /// The DNS domain of Services.
        cluster_domain: String = text(&DOMAIN).default("cluster.local").pinned(updates::LOSES_SERVICES).in_heat("dns_cluster_domain"),
        /// The name server that pods are given.
        dns_service_ip: Option<IpAddr> = text(&IP).derived("the tenth address of `service_cidr`, while `addons.dns` is on"),
        /// The settings of [CoreDNS](../configure/addons.md#cluster-dns).
        cluster_dns: ClusterDns = record(ClusterDns::fields()),

        /// The hyperkube image, without its tag.
        hyperkube_image_repo: Option<String> = text(&REPOSITORY).classic().late(Update::USER_DATA)
            .derived("`hyperkube` under `image_repository`, else `quay.io/coreos/hyperkube` for a `_coreos` version, else `registry.k8s.io/hyperkube`"),
        /// The hyperkube image's tag, where it is not `kube_version`.
        hyperkube_tag: Option<String> = text(&TAG).classic(),
        /// Pull every image as `REPOSITORY/NAME:TAG`, not from its upstream.
        image_repository: Option<String> = text(&REPOSITORY),
        /// Replaces single images.
        images: Images = record(Images::fields()),
        /// A registry that nodes use without verifying it. With `http://` it is plain HTTP, with `https://` unverified TLS, and with neither, either.
        insecure_registry_url: Option<String> = text(&REGISTRY_URL).late(Update::USER_DATA),
        /// Mirrors, CAs and credentials, by registry.
        registries: IndexMap<String, Registry> = map(&REGISTRY, record(Registry::fields())).current(),
        /// Fetch every download `https://HOST/PATH` as `MIRROR/HOST/PATH`.
        download_mirror: Option<String> = text(&URL),
        /// Digests of downloads, by the names that `artifacts` lists. Any other is checked against the `.sha256` beside it.
        checksums: IndexMap<String, String> = map(&DOWNLOAD, text(&SHA256)).current(),
        /// The release of the standard CNI plugins.
        cni_plugins_version: String = text(&RELEASE).default("v1.9.1").current(),
        /// The proxy for plain HTTP.
        http_proxy: Option<Secret> = secret(&PROXY).late(Update::USER_DATA),
        /// The proxy for HTTPS.
        https_proxy: Option<Secret> = secret(&PROXY).late(Update::USER_DATA),
        /// What bypasses the proxy, besides loopback and the cluster's own names and ranges.
        no_proxy: Vec<String> = list(text(&NO_PROXY)).late(Update::USER_DATA),

        /// Fetch updates of the operating system. The next reboot boots them.
        os_updates: bool = boolean().default("true"),
        /// Whether a node reboots by itself into an update, one master and one minion at a time. It is not drained first.
        reboot_strategy: String = choice(&["off", "reboot"]).default("off"),
        /// The start of the weekly window for such reboots, in UTC.
        reboot_window: Option<String> = text(&WEEKLY_TIME),
        /// The length of that window.
        reboot_window_minutes: u32 = integer(1..=10080).default("60"),

        /// The minor releases that a [Magnum driver](../deploy/magnum.md) offers besides that of `kube_version`. Unset, they are the two below it.
        kube_minors: Vec<String> = list(text(&MINOR)),
        /// Magnum's API, with its version.
        magnum_url: Option<String> = text(&URL).late(Update::USER_DATA),
        /// Keystone's API, version 3.
        auth_url: Option<String> = text(&URL).late(Update::USER_DATA),
        /// The cluster's ID in Magnum.
        cluster_uuid: Option<String> = text(&ID).late(updates::OTHER_SIGNER),
        /// The user that asks Magnum for certificates.
        trustee_user_id: Option<String> = text(&ID).late(Update::USER_DATA),
        /// That user's password.
        trustee_password: Option<Secret> = secret(&PASSWORD).late(Update::USER_DATA),
        /// The trust that lets that user act for the cluster's owner.
        trust_id: Option<Secret> = secret(&ID).late(Update::USER_DATA),
        /// The CAs of the cloud's own APIs, if nodes do not trust them already.
        openstack_ca: Option<String> = text(&CERTIFICATE_LINE).or_file().late(Update::USER_DATA),
        /// With Magnum as the signer, the key that signs service account tokens. Several masters need it, unless a stack makes it.
        service_account_key: Option<Secret> = secret(&PRIVATE_KEY),
        /// With Magnum as the signer, the key that encrypts Secrets at rest. Several masters need it, unless a stack makes it.
        encryption_key: Option<Secret> = secret(&ENCRYPTION_KEY).current(),

        /// `openstack` gives the cluster [load balancers and volumes](../deploy/cloud-provider.md), and each node its provider ID. `external` leaves that to a cloud controller of your own.
        cloud_provider: CloudProvider = choice(CloudProvider::VARIANTS).default("none").current().pinned(updates::NEW_PROVIDER),
        /// The application credential with which the cloud provider logs in at `auth_url`. With Magnum as the signer it can use the trust instead.
        application_credential_id: Option<String> = text(&ID).late(Update::USER_DATA),
        /// That credential's secret. Only masters get it.
        application_credential_secret: Option<Secret> = secret(&PASSWORD).late(Update::USER_DATA),
        /// The region that the servers are in. A cloud with several needs it.
        openstack_region: Option<String> = text(&WORD).late(Update::USER_DATA),
        /// The ID of the network that gives Services their floating IPs. Unset, it is the first external network.
        floating_network_id: Option<String> = text(&ID).late(Update::USER_DATA),
        /// With the cloud provider, install the Cinder CSI driver and a default storage class.
        cinder_csi: bool = boolean().default("true"),
        /// More settings for `cloud.conf`, by section.
        cloud_config: IndexMap<String, IndexMap<String, String>> = map(&CLOUD_SECTION, map(&CLOUD_SETTING, text(&LINE))),

        /// The kubeadm cluster that these nodes [join and replace](../start/import.md#from-a-running-kubeadm-cluster). `import` writes it.
        kubeadm: Option<Kubeadm> = record(Kubeadm::fields()).optional().current(),

        /// What the masters apply once the API is up.
        addons: Addons = record(Addons::fields()),
        /// The release of the system that `netboot` and `try` boot.
        netboot: Netboot = record(Netboot::fields()),
        /// The most bytes that a node's user data may have, or 0 for no limit. Unset, passing Nova's 49,149 is an error in a stack and otherwise a warning.
        max_user_data_bytes: Option<usize> = integer(0..=1 << 30),
        /// Where you serve the folder `hosted` of a rendered stack. Nodes then [fetch](../deploy/heat.md#hosting) from there the part of their user data that holds no secret.
        user_data_url: Option<String> = text(&URL),
        /// The oldest kubekiln that may render this cluster. An older one [says so and stops](../start/install.md#pin-a-version).
        min_kubekiln_version: Option<String> = text(&KUBEKILN_VERSION),
        /// The [rules](rules.md) whose warnings to leave out, and the [few errors](rules.md#risks-that-you-can-accept) whose risk you accept.
        allow: Vec<String> = list(text(&WORD)),
        /// Your own values, for your own templates.
        vars: IndexMap<String, String> = map(&WORD, text(&TEXT).or_secret()).guarded(),
    }

    pub struct ClusterDns {
        /// How many pods answer.
        replicas: u32 = integer(1..=100).default("2"),
        /// The name servers for other names than the cluster's. Unset, they are those of the pod's node.
        forward: Vec<String> = list(text(&NAME_SERVER)),
        /// The port in the pods, which is the one that network policies see. The Service's is always 53.
        port: u16 = integer(1..=65535).default("1053"),
    }

    pub struct Images {
        /// etcd.
        etcd: Option<String> = text(&IMAGE),
        /// The sandbox of every pod.
        pause: Option<String> = text(&IMAGE),
        /// Cluster DNS.
        coredns: Option<String> = text(&IMAGE),
        /// flannel's daemon.
        flannel: Option<String> = text(&IMAGE),
        /// flannel's CNI plugin.
        flannel_cni_plugin: Option<String> = text(&IMAGE),
        /// The holder of the API's virtual address.
        kube_vip: Option<String> = text(&IMAGE),
        /// OpenStack's cloud controller.
        cloud_controller: Option<String> = text(&IMAGE),
        /// The Cinder CSI driver.
        cinder_csi: Option<String> = text(&IMAGE),
    }

    pub struct Registry {
        /// Tried in order before the registry itself.
        mirrors: Vec<String> = list(text(&URL)),
        /// The CA of the registry and its mirrors.
        ca: Option<String> = text(&CERTIFICATE),
        /// Who pulls.
        username: Option<String> = text(&LINE),
        /// That user's password.
        password: Option<Secret> = secret(&PASSWORD),
    }

    pub struct Addons {
        /// Install CoreDNS.
        dns: bool = boolean().default("true"),
        /// Your own [add-ons](../configure/addons.md), in order.
        manifests: Vec<Addon> = list(record(Addon::fields()).shorthand("path")),
        /// Seconds to keep trying before the unit fails.
        timeout: u32 = integer(1..=86400).default("900"),
        /// The client that applies them.
        kubectl: Client = record(Client::fields()),
    }

    pub struct Client {
        /// An image to run the client in.
        image: Option<String> = text(&IMAGE),
        /// The client and its first arguments. With no `image`, it runs on the host.
        command: Vec<String> = list(text(&FLAG_VALUE).or_secret()).guarded(),
    }

    pub struct Netboot {
        /// The release channel, or stream.
        channel: String = text(&WORD).default("stable"),
        /// The release of the operating system. Fedora CoreOS needs it; the others default to `current`.
        os_version: Option<String> = text(&WORD),
        /// The folder that holds the release's kernel and images, in place of the upstream site. Container Linux needs it.
        os_url: Option<String> = text(&URL),
    }

    /// What only the cloud resources of a Heat stack use.
    pub struct Cloud {
        /// How many masters. `apply --stack` can raise it on a stack that has a load balancer.
        number_of_masters: u32 = integer(1..=MOST_MASTERS.into()).derived("the masters in `nodes`, else 1").cloud(updates::MORE_MASTERS),
        /// How many minions.
        number_of_minions: u32 = integer(0..=1000).derived("the minions in `nodes`, else 1").cloud(Update::CountsMinions),
        /// The minions to delete when their number shrinks, by index or server ID.
        minions_to_remove: Vec<String> = list(text(&ID)).cloud(Update::RemovesMinions),
        /// The Glance image of new servers.
        server_image: String = text(&LINE).derived("`CoreOS` on Container Linux, else the name of the `os`").cloud(updates::NEW_IMAGE),
        /// The masters' flavor.
        master_flavor: String = text(&LINE).default("m1.small").cloud(updates::NEW_FLAVOR),
        /// The minions' flavor.
        minion_flavor: String = text(&LINE).default("m1.small").cloud(updates::NEW_FLAVOR),
        /// A Nova key pair for the user `core`.
        ssh_key_name: Option<String> = text(&LINE).cloud(updates::REPLACES_SERVERS),
        /// Where the servers run.
        availability_zone: Option<String> = text(&ZONE).cloud(updates::REPLACES_SERVERS),
        /// The masters' zones, in place of `availability_zone`. They get them in turn.
        master_availability_zones: Option<Several<String>> = text(&ZONE).or_list().cloud(updates::REPLACES_SERVERS),
        /// The network that floating IPs come from, and that a new network is routed to.
        external_network: String = text(&LINE).default("public").cloud(updates::REPLACES_FLOATING_IPS),
        /// An existing network for the nodes. Unset, the stack makes one.
        fixed_network: Option<String> = text(&LINE).cloud(updates::REPLACES_PORTS),
        /// The subnet of that network.
        fixed_subnet: Option<String> = text(&LINE).cloud(updates::REPLACES_PORTS),
        /// The name servers of a new network.
        dns_nameserver: Vec<IpAddr> = list(text(&IP)).cloud(updates::NEW_NAME_SERVERS),
        /// Give the API and each node a floating IP.
        floating_ip_enabled: bool = boolean().default("true").cloud(updates::MOVES_API),
        /// Put a load balancer before a single master too. Several always get one.
        master_lb_enabled: bool = boolean().default("false").cloud(updates::MOVES_API),
        /// Give the API a floating IP even if the nodes get none. It then has a load balancer too.
        master_lb_floating_ip_enabled: bool = boolean().default("false").cloud(updates::MOVES_API),
        /// The provider of the API's load balancer, such as `amphora` or `ovn`. Unset, it is the cloud's default.
        octavia_provider: Option<String> = text(&WORD).cloud(updates::REPLACES_BALANCER),
        /// Who may reach the API, besides the nodes. The load balancer's own addresses are always let in.
        api_allowed_cidr: Ranges = text(&CIDR).or_list().default("0.0.0.0/0").cloud(updates::NEW_API_RULES),
        /// Who may reach SSH.
        ssh_allowed_cidr: Ranges = text(&CIDR).or_list().default("0.0.0.0/0").cloud(updates::NEW_RULES),
        /// Who may reach the node ports of Services, on minions. Unset, nobody outside the cluster may.
        node_port_allowed_cidr: Option<Ranges> = text(&CIDR).or_list().cloud(updates::NEW_RULES),
        /// The GiB of the Cinder volume that each server boots from, or 0 for the flavor's own disk.
        boot_volume_size: u32 = volume_size().default("0").cloud(updates::CHANGES_VOLUMES),
        /// The Cinder type of those volumes.
        boot_volume_type: Option<String> = text(&LINE).cloud(updates::CHANGES_VOLUMES),
        /// The GiB of a Cinder volume on each master for etcd's data, or 0 for none.
        etcd_volume_size: u32 = volume_size().default("0").cloud(updates::MOVES_ETCD),
        /// The Cinder type of those volumes.
        etcd_volume_type: Option<String> = text(&LINE).cloud(updates::MOVES_ETCD),
        /// Make each volume in its server's availability zone. Cinder must have zones of the same names as Nova's.
        zonal_volumes: bool = boolean().default("false").cloud(updates::CHANGES_VOLUMES),
        /// Keep the masters on different hosts where the cloud has room, and likewise the minions and each pool.
        anti_affinity: Option<bool> = boolean(),
        /// The policy of the server groups. The masters, the minions and each pool have one each.
        nodes_affinity_policy: String = choice(AFFINITY_POLICIES).derived("`soft-anti-affinity` with `anti_affinity`, else `none`").cloud(updates::REPLACES_SERVERS),
        /// Give each server its user data on a config drive too, for a network with no metadata service.
        config_drive: bool = boolean().default("false").cloud(updates::REPLACES_SERVERS),
        /// The stack's own timeout, in minutes, as given to `--timeout`. Nodes report a failure before it ends.
        create_timeout: u32 = integer(5..=10080).default("60").cloud(Update::USER_DATA),
        /// Seconds that a node has to become healthy.
        wait_condition_timeout: u32 = integer(300..=43200).default("6000").cloud(updates::FORGETS_SIGNALS),
    }
}

impl Netboot {
    /// Whether this is Flatcar's LTS 4081, or a release that is no newer.
    pub fn is_lts(&self) -> bool {
        match self.os_version.as_deref().and_then(|version| version.split_once('.')) {
            Some((major, _)) => major.parse::<u32>().is_ok_and(|major| (1000..=4081).contains(&major)),
            None => self.channel.starts_with("lts"),
        }
    }
}

impl Cloud {
    pub fn has_load_balancer(&self) -> bool {
        self.master_lb_enabled || self.master_lb_floating_ip_enabled || self.number_of_masters > 1
    }
}
