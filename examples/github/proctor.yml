# Checks each pull request, and registers it when it is merged. Copy it to .github/workflows/.
#
# `pull_request_target` takes this file from the base branch, so a pull request cannot change it. The job fetches the
# pull request's commits and never checks them out: its code runs only in Proctor's sandbox, far from the token.
name: Proctor
on:
  pull_request_target:
    types: [opened, reopened, synchronize, closed]
permissions:
  contents: read
jobs:
  check:
    if: github.event.action != 'closed' || github.event.pull_request.merged
    # A runner that has the `proctor` command and reaches your server.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - name: Check the change
        # Text from the pull request goes through variables, so that the shell never reads it as code.
        env:
          PROCTOR_URL: ${{ vars.PROCTOR_URL }}
          PROCTOR_TOKEN: ${{ secrets.PROCTOR_CI_TOKEN }}
          REPO: ${{ github.event.repository.name }}
          NUMBER: ${{ github.event.pull_request.number }}
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
          AGENT: ${{ github.event.pull_request.user.login }}
          MERGED: ${{ github.event.pull_request.merged }}
          TITLE: ${{ github.event.pull_request.title }}
          LINK: ${{ github.event.pull_request.html_url }}
        run: |
          git fetch --quiet origin "refs/pull/$NUMBER/head"
          set -- --repo "$REPO" --base "$BASE" --head "$HEAD" --agent "$AGENT" --summary "$GITHUB_STEP_SUMMARY"
          if [ "$MERGED" = true ]; then
            set -- "$@" --deliverable "$REPO#$NUMBER" --title "$TITLE" --link "$LINK"
          fi
          # A test's message could pose as a workflow command, so the result goes to the summary alone.
          proctor check "$@" > /dev/null
