#!/usr/bin/env bash
# Keeps one comment on the pull request equal to the report. A comment that cannot be written does not fail the job.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/lib.sh"

require_switch comment "$COMMENT"
number=$(event .pull_request.number)
[[ $COMMENT == true && -n $REPORT && -n $number ]] || exit 0

give_up() {
  if [[ $(event .pull_request.head.repo.full_name) == "$GITHUB_REPOSITORY" ]]; then
    annotate warning "cannot comment; give the job the permission \`pull-requests: write\`. The report is in the job's summary"
  else
    annotate notice "a pull request from a fork may not comment. The report is in the job's summary"
  fi
  exit 0
}

issues=repos/$GITHUB_REPOSITORY/issues
# Anyone can write the marker, so the author must match too. The token of a workflow or an app has no user.
login=$(api user 2> /dev/null | jq --raw-output .login) || login=
id=
for ((page = 1; ; page++)); do
  comments=$(api "$issues/$number/comments?per_page=100&page=$page") || give_up
  id=$(jq --arg marker "$(head -n 1 "$REPORT")" --arg login "$login" '
    map(select(if $login == "" then .user.type == "Bot" else .user.login == $login end))
    | map(select(.body // "" | startswith($marker))) | .[0].id // empty' <<< "$comments")
  [[ -z $id && $(jq length <<< "$comments") == 100 ]] || break
done

# send METHOD PATH
send() {
  jq --raw-input --slurp '{body: .}' "$REPORT" |
    api "$2" --request "$1" --header "Content-Type: application/json" --data-binary @- --output /dev/null || give_up
}

if [[ -n $id ]]; then
  send PATCH "$issues/comments/$id"
elif [[ $HAS_NEWS == true ]]; then
  send POST "$issues/$number/comments"
fi
