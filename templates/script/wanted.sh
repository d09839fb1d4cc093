#!/bin/bash
# Brings one running node to its kubekiln configuration. This file holds the node's secrets.
#   ssh core@NODE sudo bash -s -- [OPTION...] < NODE.sh
#
#   --dry-run           print the plan, and change nothing
#   --hold-back         leave out a change that takes reprovisioning, and make the others
#   --patience SECONDS  how long a restarted program may take to be healthy (300)
#   --reboot            reboot if the change needs it; run the script again afterwards
#
# Exit status: 0 done, 1 a step failed, 2 refused with nothing changed.
# shellcheck disable=SC2016
set -eo pipefail

units=/etc/systemd/system
pods=/etc/kubernetes/manifests
provisioned=/etc/kubekiln/provisioned
# What is still to be restarted. It is written before any file is, so a second run can finish the first.
pending=/var/lib/kubekiln/pending

declare -A modes owners effects contents states groups shells hashes keys caveats ranks devices formats pod_names pod_sizes
paths=() changed=() removed=() switched=() released=() accounts=() actions=() notes=()
# The columns of the table that says what removing a file takes.
removal_paths=() removal_effects=() removal_caveats=() removal_next=()

want_file() { paths+=("$1") && modes[$1]=$2 owners[$1]=$3 effects[$1]=$4 contents[$1]=$5; }
on_change() { caveats[$1]=$2; }
on_removal() { removal_paths+=("$1") removal_effects+=("$2") removal_caveats+=("$3") removal_next+=("$4"); }
restart_in_order() { while [ $# -gt 0 ]; do ranks[$1]=${#ranks[@]} && shift; done; }
want_disk() { devices[$1]=$2 formats[$1]=$3; }
want_unit() { states[$1]=$2; }
want_user() { groups[$1]=$2 shells[$1]=$3 hashes[$1]=$4 keys[$1]=$5; }
# A static pod that keeps running: its action, the name in its manifest, and how many containers it has.
want_pod() { pod_names[$1]=$2 pod_sizes[$1]=$3; }
# Not [[ -v ]], which expands its subscript twice in older shells.
is_wanted() { [ -n "${modes[$1]}" ]; }
# A secret that kubekiln did not read. A script that has one can only tell what differs.
is_unknown() { [ "${contents[$1]}" = '?' ]; }
content() { printf %s "${contents[$1]}" | base64 --decode; }

is_among() {
  local other
  for other in "${@:2}"; do [ "$other" != "$1" ] || return 0; done
  return 1
}

# The value of KEY in the KEY=VALUE lines on standard input.
setting() { sed -n "s/^$1=//p"; }

# A line for `kubekiln apply`.
fact() { [ -z "$tells_facts" ] || echo "#kubekiln $*"; }

refuse() {
  echo "refused: $*" >&2
  exit 2
}
