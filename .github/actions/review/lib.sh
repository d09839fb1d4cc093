# shellcheck shell=bash
# What the steps share. They must also run in the bash 3.2 of macOS.

# annotate LEVEL MESSAGE
annotate() {
  local message=${2//\%/%25}
  message=${message//$'\r'/%0D}
  echo "::$1 title=kubekiln::${message//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 1
}

# require_switch INPUT VALUE
require_switch() {
  [[ $2 == true || $2 == false ]] || fail "the input $1 must be true or false"
}

# api PATH [CURL OPTION]... The token stays out of curl's arguments, which other processes can read.
api() {
  curl --silent --show-error --fail --location --max-time 300 \
    --header @<(printf '%s' "${TOKEN:+Authorization: Bearer $TOKEN}") "${@:2}" "$GITHUB_API_URL/$1"
}

# event FILTER: a field of the event that started the workflow, or nothing.
event() {
  jq --raw-output "$1 // empty" "$GITHUB_EVENT_PATH"
}

# The SHA-256 digest of standard input.
digest() {
  if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Several uses of the action in one job must not share files.
new_folder() {
  mktemp -d "$RUNNER_TEMP/kubekiln.XXXXXX"
}
