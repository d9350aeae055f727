# Save as .github/workflows/answer-tasks.yml in a repository that partners cannot push to.
# Variables: BUS (owner/name), and A2A_TUI_SOURCE (a git+https URL with a commit, for pip).
# Secrets: BUS_DEPLOY_KEY (may push to the bus), and RUNNER (the file from `a2a-tui key export`).
name: Answer tasks
on:
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: answer-tasks
  cancel-in-progress: false
jobs:
  answer:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.BUS }}
          ssh-key: ${{ secrets.BUS_DEPLOY_KEY }}
          path: bus # Not the working directory, from which Python would import partners' files.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          SOURCE: ${{ vars.A2A_TUI_SOURCE }}
        run: python -m pip install "$SOURCE"
      - name: Answer what waits
        env:
          RUNNER: ${{ secrets.RUNNER }}
        run: printenv RUNNER | a2a-tui --bus bus work --drain --runner -
