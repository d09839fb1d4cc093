# What `kubekiln apply` asks of a node between plans.

# Exit status 3 sends the question on to the next master.
need_api() { is_api_ready '' || { echo "its API server is not ready" >&2 && exit 3; }; }

# api METHOD TYPE ACCEPT BODY URL...: the answer to each, and then its status. A path goes to this master's own API server.
api() {
  local certs own
  certs=$(certs_path) own=$(variable API_SERVER /etc/kubekiln/cluster.env)
  need_api
  printf 'url = "%s"\n' "${@:5}" | sed "s|\"/|\"$own/|" | {
    [ ! -e "$certs/admin.pem" ] || printf '%s = "%s"\n' cacert "$certs/ca.pem" cert "$certs/admin.pem" key "$certs/admin-key.pem"
    cat
  } | curl --silent --globoff --noproxy '*' --connect-timeout 5 --max-time 120 --user-agent kubekiln --config - --request "$1" \
    --header "Content-Type: $2" --header "Accept: $3" ${4:+--data "$4"} --write-out '\n%{http_code}\n' | sed '/^$/d; s/^/#kubekiln api /' || true
}

# pod_log PATH
pod_log() { need_api && ask_api "$1/log?tailLines=8" | cut -c-400 || true; }

# An update holds the lock of /etc/kubekiln. A reboot that it began outlasts it.
is_updating() {
  [[ -e $boot_journal/operator || -e $boot_journal/cause || $(systemctl is-system-running 2>/dev/null) == stopping ]] ||
    { [ -d /etc/kubekiln ] && ! flock --shared --nonblock 7 7</etc/kubekiln; }
}

# turn RUN SECONDS: reserves the masters for a run, until that uptime. With 0 seconds, the run gives its turn up.
turn() {
  local holder ends now file=/run/kubekiln-turn
  umask 077 && exec 8>>$file && flock 8
  read -r holder ends <$file || true
  IFS=. read -r now _ </proc/uptime
  [ "$2" = 0 ] || ! is_updating || { fact updating && return; }
  if [[ $holder != "$1" && $now -lt ${ends:-0} ]]; then fact reserved; else echo "$1 $((now + $2))" >$file; fi
}

# This is the new login that an update waits for. It also says how the last update ended.
check_in() {
  rm -f "$login_needed"
  if is_updating || [ -d "$journal" ]; then fact updating; else [ ! -e "$outcome" ] || fact "$(cat "$outcome")"; fi
}

# drain NODE OPTION... In oc, the command is below `adm`.
drain() {
  need_api
  if client drain --help >/dev/null 2>&1; then set -- drain "$@"; else set -- adm drain "$@"; fi
  client "$@" --ignore-daemonsets "$(is_classic && echo --delete-local-data || echo --delete-emptydir-data)"
}

# certificates PATH...: without the keys that the kubelet keeps in the same files.
certificates() { for path; do [ ! -e "$path" ] || fact text "$(openssl x509 -in "$path" | base64 --wrap=0)" "$path"; done; }
forget_certificates() { for path; do rm -f "${path%current.pem}"*.pem; done; }
restart_kubelet() { systemctl restart kubelet.service; }
keys_settled() { rm -f "$state/key-steps"; }

# unverified ADDRESS:PORT...: the kubelets that answer, and fail the handshake.
unverified() {
  # shellcheck disable=SC2016
  printf '%s\n' "$@" | xargs -r -n1 -P32 bash -c 'curl --silent --globoff --noproxy "*" --max-time 3 --output /dev/null --cacert "$0" "https://$1/"
    case $? in 35 | 51 | 60) echo "#kubekiln seen kubelet $1" ;; esac' "$(certs_path)/ca.pem"
}

# try_token CA TOKEN URL
try_token() {
  echo "$1" >"$run/issuer.pem"
  curl --silent --show-error --fail --globoff --noproxy '*' --max-time 20 --output /dev/null --capath /var/empty \
    --cacert "$run/issuer.pem" --config <(echo "header = \"Authorization: Bearer $2\"") "$3"
}

# The header of each pod's token, which names the key that signed it.
pod_tokens() {
  for path in /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token; do
    [[ $(head -c 3 "$path" 2>/dev/null) != eyJ ]] || fact token "$(cut -d. -f1 "$path")" "$path"
  done
}
