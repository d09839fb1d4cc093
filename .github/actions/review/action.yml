name: kubekiln review
description: Installs a pinned kubekiln, checks the golden tree, and reports what a pull request does to each node.

inputs:
  params:
    description: The parameter files, one on each line, later over earlier. With none, kubekiln is only installed.
    default: ""
  golden:
    description: The golden tree.
    default: golden
  working-directory:
    description: The folder that `params` and `golden` are relative to.
    default: .
  deny-warnings:
    description: Whether a warning fails the check, `true` or `false`.
    default: "false"
  comment:
    description: Whether to put the report in a comment on the pull request, `true` or `false`.
    default: "true"
  version:
    description: The release to install, such as 0.2.0. The default is the version of this action.
    default: ""
  sha256:
    description: The digest of the release's archive for this runner. The default is the one in the release's SHA256SUMS.
    default: ""
  repository:
    description: The repository that has the release, as OWNER/NAME. The default is the one that this action came from.
    default: ""
  token:
    description: Reads the release and the base of the pull request, and writes the comment.
    default: ${{ github.token }}

outputs:
  result:
    description: "`current`, `stale` if the golden tree does not match the parameters, or `refused` if they have errors."
    value: ${{ steps.check.outputs.result }}
  report:
    description: The path of the report, in Markdown.
    value: ${{ steps.check.outputs.report }}

# Inputs reach the scripts only as variables, so that none is ever read as shell code.
runs:
  using: composite
  steps:
  - name: Install kubekiln
    shell: bash
    env:
      VERSION: ${{ inputs.version }}
      SHA256: ${{ inputs.sha256 }}
      REPOSITORY: ${{ inputs.repository || github.action_repository || github.repository }}
      TOKEN: ${{ inputs.token }}
    run: '"$GITHUB_ACTION_PATH/install.sh"'
  - name: Get the golden tree of the pull request's base
    id: base
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    env:
      PARAMS: ${{ inputs.params }}
      GOLDEN: ${{ inputs.golden }}
      TOKEN: ${{ inputs.token }}
    run: '"$GITHUB_ACTION_PATH/base.sh"'
  # This step reads the files of the pull request, so it is not given the token.
  - name: Check the parameters and the golden tree
    id: check
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    env:
      PARAMS: ${{ inputs.params }}
      GOLDEN: ${{ inputs.golden }}
      BASE_TREE: ${{ steps.base.outputs.tree }}
      DENY_WARNINGS: ${{ inputs.deny-warnings }}
    run: '"$GITHUB_ACTION_PATH/check.sh"'
  - name: Comment on the pull request
    shell: bash
    env:
      COMMENT: ${{ inputs.comment }}
      REPORT: ${{ steps.check.outputs.report }}
      HAS_NEWS: ${{ steps.check.outputs.has-news }}
      TOKEN: ${{ inputs.token }}
    run: '"$GITHUB_ACTION_PATH/comment.sh"'
  - name: Fail unless the golden tree is current
    shell: bash
    env:
      RESULT: ${{ steps.check.outputs.result }}
    run: test "${RESULT:-current}" = current
