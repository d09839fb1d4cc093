# shellcheck shell=bash disable=SC2154

authority() {
  copy "$1.pem" 0644
}

sign() {
  : >"$WORK/index"
  openssl rand -hex 16 >"$WORK/serial"
  printf '%s\n' '[a]' "database=$WORK/index" "serial=$WORK/serial" policy=b '[b]' O=optional CN=optional >"$WORK/ca"
  openssl ca -batch -notext -preserveDN -md sha256 -config "$WORK/ca" -name a -outdir "$WORK" -in "$WORK/$1.csr" \
    -cert "$given/$2.pem" -keyfile "$given/$2-key.pem" -days 365 \
    -startdate "$(date -ud "$(openssl x509 -in "$given/$2.pem" -noout -startdate | cut -d= -f2)" +%y%m%d%H%M%SZ)" \
    -extfile "$WORK/$1.request" -extensions leaf -out "$WORK/$1.pem" 2>"$WORK/said" ||
    fail "cannot sign $1.pem: $(cat "$WORK/said")"
}
