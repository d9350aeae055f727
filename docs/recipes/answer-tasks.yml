# Save as .github/workflows/answer-tasks.yml in the bus. Set the repository variable
# A2A_TUI_SOURCE to where pip finds a2a-tui, such as a git+https URL with a commit.
name: Answer tasks
on:
  push:
    branches: [main]
    paths: ["inbox/**"]
  workflow_dispatch:
permissions:
  contents: write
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
          fetch-depth: 0 # History tells an answered task from a new one.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          SOURCE: ${{ vars.A2A_TUI_SOURCE }}
        run: python -m pip install "$SOURCE"
      - name: Answer what waits
        run: |
          a2a-tui --bus . agent add data_analyst --builtin data_analyst
          a2a-tui --bus . work --drain
