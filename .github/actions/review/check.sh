#!/usr/bin/env bash
# Annotates the parameters, compares them with the golden tree, and writes the report and the job's summary.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/lib.sh"

[[ -n $PARAMS ]] || exit 0
require_switch deny-warnings "$DENY_WARNINGS"

# Whatever follows `--` is a file, even if its name begins with a dash.
inputs=(--)
[[ $DENY_WARNINGS == false ]] || inputs=(--deny-warnings --)
while read -r file; do
  [[ -z $file ]] || inputs+=("$file")
done <<< "$PARAMS"

folder=$(new_folder)
details=$folder/details.md
errors=$folder/errors.txt
result=current
has_news=true

# compare ARGUMENT...: sets `status` to 0 for no differences, 1 for some, and 2 for a failure.
compare() {
  status=0
  kubekiln "$@" > "$details" 2> "$errors" || status=$?
  if ((status > 1)); then
    result=refused
    verdict="The golden tree cannot be compared. If there is none yet, run \`kubekiln golden update\` and commit it."
    # Indented lines are code, whatever they hold.
    sed 's/^/    /' "$errors" > "$details"
    annotate error "$(cat "$errors")"
  fi
}

if ! kubekiln check --report github "${inputs[@]}"; then
  result=refused
  verdict="kubekiln refuses the parameters."
  kubekiln check --report markdown "${inputs[@]}" > "$details" 2> /dev/null || true
else
  verdict="The golden tree matches the parameters."
  compare golden check --report markdown --dir="$GOLDEN" "${inputs[@]}"
  if ((status == 1)); then
    result=stale
    verdict="The golden tree does not match the parameters. Run \`kubekiln golden update\`, and commit the result."
    annotate error "$verdict"
  elif ((status == 0)) && [[ -n $BASE_TREE ]]; then
    verdict+=" This is what the pull request changes."
    compare diff --report markdown -- "$BASE_TREE" "$GOLDEN"
    ((status != 0)) || has_news=false
  elif ((status == 0)); then
    [[ -z $(event .pull_request.number) ]] || verdict+=" It is new, so there is no earlier one to compare it with."
    : > "$details"
  fi
fi

# The first line tells the comments of several clusters apart.
name=$(git rev-parse --show-prefix 2> /dev/null || true)${GOLDEN#./}
name=${name%/}
title=$(printf '%s' "${name:0:100}" | LC_ALL=C tr -c -- '-A-Za-z0-9_./ ' '?')
report=$folder/report.md
{
  echo "<!-- kubekiln $(digest <<< "$name") -->"
  printf '### kubekiln: %s\n\n%s\n\n' "\`$title\`" "$verdict"
  # A comment takes 65,536 characters. A comparison is already cut to 65,000 bytes, but a list of errors is not.
  LC_ALL=C awk '(size += length + 1) > 65000 { print "\n**Cut to fit a comment.** The log of the job has more."; exit } 1' "$details"
} > "$report"

cat "$report" >> "$GITHUB_STEP_SUMMARY"
printf 'result=%s\nreport=%s\nhas-news=%s\n' "$result" "$report" "$has_news" >> "$GITHUB_OUTPUT"
