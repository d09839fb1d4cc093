# shellcheck shell=bash disable=SC2154

authority() {
  copy "$1.pem" 0644
}

sign() {
  openssl x509 -req -sha256 -in "$WORK/$1.csr" -CA "$given/$2.pem" -CAkey "$given/$2-key.pem" \
    -set_serial "0x$(openssl rand -hex 16)" -days 365 \
    -extfile "$WORK/$1.request" -extensions leaf -out "$WORK/$1.pem" 2>"$WORK/said" ||
    fail "cannot sign $1.pem: $(cat "$WORK/said")"
}
