#!/bin/bash
{#- Runs before etcd. With no data, this master joins the others' etcd. It starts a new one only once all have said that they are blank. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load "$RUN/node.env"
{#- Waiting is no error, which would fail a Heat stack. #}
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit
joining=/var/lib/kubekiln/joining
{%- if cluster.classic %}
unit=etcd-member file=/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf edited=/run/systemd/system/etcd-member.service.d/90-join.conf
{%- else %}
unit=kubelet file=/etc/kubernetes/manifests/etcd.yaml edited=$RUN/etcd.yaml
{%- endif %}

flag() { sed -rn "s/.*--$1=([^\"' ]*).*/\\1/p" "$file" | tail -n 1; }
ask() {
  curl --http1.1 -sg --noproxy '*' --connect-timeout 2 -m 8{% if cluster.tls %} --cacert "${KUBE_CERTS_PATH}/etcd-ca.pem" --cert "$certificate" --key "$key"{% endif %} "$@"
}
is_blank() { ! compgen -G "${wal:-$data/member/wal}/*.wal" >/dev/null; }
runs_etcd() { [[ $(ask "$1/members") == *peerURLs* ]]; }
waits() { grep -qsxF "$*" "$RUN/etcd.waiting" || echo "$*" | tee "$RUN/etcd.waiting"; return 1; }

{# Gets the members from a master that runs etcd. Else `silent` has those that have not said that they are blank. -#}
look() {
  local member
  silent=
  for member in ${listed//,/ }; do
    [ "${member#*=}" != "$own" ] || continue
    ask "${member#*=}/members" >answer || {% if cluster.tls %}true{% else %}ask -k "https:${member#*:}" >answer || true{% endif %}
{#- jq would round the IDs. #}
    ! grep -q peerURLs answer || { sed -r 's/"id":([0-9]+)/"id":"\1"/g' answer >members && return; }
    ! grep -q s_server answer || blank+=" $member "
    [[ $blank == *" $member "* ]] || silent+=" ${member%%=*}"
  done
  return 1
}

{# Has any member make a change. -#}
change() {
  local url
  : >answer
  for url in $(jq -r '.[] | select(.isLearner | not) | .clientURLs[0] // empty' members); do
    ask "$url/v3{% if cluster.classic %}beta{% endif %}/cluster/member/$1" -d "$2" >one || continue
    mv one answer
    ! grep -q '"header"' answer || return 0
  done
  waits "etcd cannot $1 this master: $(jq -r '.message // .error' answer) (are the other members up?)"
}

{# etcd compares only the URLs. -#}
present() { jq -r --arg own "$own" --arg name "$name" '[.[] | .id as $id | .peerURLs[] | "\(if . == $own then $name else $id end)=\(.)"] | join(",")' members; }

{# etcd makes the ID of a founding member from its URL. -#}
founders() { for member in ${listed//,/ }; do printf '%u\n' "0x$(printf %s "${member#*=}${salt:-etcd-cluster}" | sha1sum | cut -c-16)"; done | sort; }

join() {
  local id url has_run
  read -r id url has_run < <(jq -r --arg own "$own" --arg name "$name" \
    '.[] | select(.name == $name or .peerURLs[0] == $own) | "\(.id) \(.peerURLs[0]) \(.clientURLs != null)"' members) || true
  if [ -z "$id" ]; then
    ! grep -q isLearner members || waits "another master is joining etcd" || return
    touch $joining
    change add "{\"peerURLs\": [\"$own\"]{% if not cluster.classic %}, \"isLearner\": true{% endif %}}"
    return 1
  elif [[ $url != "$own" || $has_run = true ]]; then
{#- A member that has lost its log must not vote again under the same ID. #}
    if runs_etcd "$url"; then waits "etcd runs as $name at $url"; else change remove "{\"ID\": \"$id\"}"; fi
    return 1
  fi
  [ "$(founders)" != "$(jq -r '.[].id' members | sort)" ] || return 0
  touch $joining
  [ ! -e "$data/member" ] || mv "$data/member" "$data/before-join-$(date +%s)"
  sed -r "1i# Edited by etcd-join.
    /--initial-cluster=/{s|=[^\"' ]*|=$(present)|p; s|--init[^\"' ]*|--initial-cluster-state=existing|}
    s/(--initial-cluster-state=)new/\1existing/" "$file" >edited
{%- if cluster.classic %}
  sed -n '1i[Service]
    /^ExecStart=$/,$p' edited | install -D -m 644 /dev/stdin "$edited"
  systemctl daemon-reload
{%- else %}
{#- Over the manifest, and not in it: any reboot undoes this. #}
  cp edited "$edited" && mount --bind "$edited" "$file"
{%- endif %}
}

undo_edit() {
{%- if cluster.classic %}
  [ ! -e "$edited" ] || { rm "$edited" && systemctl daemon-reload; }
{%- else %}
{#- A kubelet that has never reached the API does not replace a pod, so this is done while it is down. #}
  ! umount "$file" 2>/dev/null || pkill -f "^etcd --name=$(flag name) " || true
{%- endif %}
}
{%- if not cluster.classic %}

promote() {
  local id
  look || return 1
  id=$(jq -r --arg own "$own" '.[] | select(.peerURLs[0] == $own and .isLearner) | .id' members)
  [ -z "$id" ] || { runs_etcd "$own" && change promote "{\"ID\": \"$id\"}"; }
}
{%- endif %}

[ $# = 1 ] || { for verb in stop reset-failed; do systemctl $verb kubekiln-join.service 2>/dev/null || true; done; undo_edit; }
listed=$(flag initial-cluster) own=$(flag initial-advertise-peer-urls) salt=$(flag initial-cluster-token)
name=$(flag name) data=$(flag data-dir) wal=$(flag wal-dir) blank=''
: "${name:=$NODE_NAME}" "${data:={% if cluster.classic %}${ETCD_DATA_DIR:-/var/lib/etcd}}" "${wal:=${ETCD_WAL_DIR:-}{% else %}/var/lib/etcd{% endif %}}"
{%- if cluster.tls %}
certificate=${KUBE_CERTS_PATH}/etcd.pem key=${KUBE_CERTS_PATH}/etcd-key.pem
{%- else %}
certificate=pem key=pem
{%- endif %}

if [ $# = 1 ]; then
{#- The second half, beside etcd. That starts only with the exact list of members. #}
  until look && jq -e --arg own "$own" '.[] | select(.peerURLs[0] == $own).clientURLs' members >/dev/null; do
    ! is_blank || [ ! -e members ] || grep -qF -- "=$(present)" "$edited" || exec systemctl --no-block try-restart $unit.service
    sleep 1
  done
{%- if cluster.classic %}
  undo_edit
{%- else %}
  ! mountpoint -q "$file" || exec systemctl --no-block try-restart $unit.service
  until promote; do sleep 1; done
{%- endif %}
  rm -f $joining "$RUN/etcd.waiting"
  exit
fi

{# With a settings file, or a folder that only the pod has, the data is not where the flags say. -#}
if [[ $listed == *,* && $data == /* && -z $(flag config-file)${ETCD_CONFIG_FILE:-} ]] && is_blank && { [ -e $joining ] || ! runs_etcd "$own"; }; then
{%- if not cluster.tls %}
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=blank -keyout key -out certificate 2>/dev/null && cat key certificate >pem
{%- endif %}
  until
    if look; then join; else
{#- Any answer from OpenSSL on etcd's port says that this master is blank. #}
      [ -n "${listener:-}" ] || { openssl s_server -quiet -www -accept "${own##*:}" -cert "$certificate" -key "$key" &>/dev/null & listener=$!; }
      { [[ -z $silent || -e $RUN/new-etcd ]] && sleep 2; } || waits "etcd has no data here, and waits to hear whether it has any on:$silent"
    fi
  do
    [ "$SECONDS" -lt 45 ] || exit 1
    sleep 0.5
  done
  [ -z "${listener:-}" ] || kill "$listener" || true
fi
rm -f "$RUN/etcd.waiting"
[ ! -e $joining ] || systemd-run --quiet --no-block --unit=kubekiln-join /usr/bin/env "$0" finish
