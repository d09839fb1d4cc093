#!/usr/bin/env bash
# Unpacks the golden tree as it was before the pull request. The output `tree` is its folder, if there was one.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/lib.sh"

[[ -n $PARAMS ]] || exit 0
if [[ $GITHUB_EVENT_NAME == pull_request_target ]]; then
  fail "run this action on pull_request. Parameters can name any file on the runner, so a fork's must not be read beside your secrets"
fi
base=$(event .pull_request.base.sha)
[[ -n $base ]] || exit 0

# A pull request is checked out as a merge, whose first parent may be newer than the base that the event names.
commit=$(git cat-file commit HEAD) || fail "there is no git checkout here; run actions/checkout first"
parents=$(sed -n '/^$/q; s/^parent //p' <<< "$commit")
if [[ $(sed -n 2p <<< "$parents") == "$(event .pull_request.head.sha)" ]]; then
  base=$(sed -n 1p <<< "$parents")
fi

if ! git cat-file -e "$base^{commit}" 2> /dev/null; then
  # The empty value drops the header that actions/checkout may have stored, since two are refused.
  header=http.$GITHUB_SERVER_URL/.extraheader
  login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
  GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0='' \
    GIT_CONFIG_KEY_1=$header GIT_CONFIG_VALUE_1="Authorization: Basic $login" \
    git fetch --quiet --no-tags --depth=1 origin "$base" || fail "cannot fetch $base, the base of the pull request"
fi

# The check reports a tree that is missing.
[[ -d $GOLDEN ]] || exit 0
path=$(git -C "$GOLDEN" rev-parse --show-prefix)
tree=$(git rev-parse --quiet --verify "$base:${path%/}") || exit 0
folder=$(new_folder)
git -C "$(git rev-parse --show-toplevel)" archive "$tree" | tar -xf - -C "$folder"
echo "tree=$folder" >> "$GITHUB_OUTPUT"
