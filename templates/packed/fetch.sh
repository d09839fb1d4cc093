fetch() {
  cat /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/kubekiln.pem >trust 2>/dev/null || true
  curl --fail --silent --show-error --location --globoff --max-time 300 --cacert trust --output files "$url" || return
  [ "$(sha256sum <files)" = "$digest  -" ] || { echo "$url does not have the digest in its name" >&2 && return 1; }
}

if [ -e source ]; then
  read -r digest url <source
  until fetch; do sleep 5; done
fi

