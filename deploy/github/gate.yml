# Copy to .github/workflows/. It replays the cases that `tracetwin cases export` wrote to dataset/
# against the agent in the pull request.
name: Agent gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Your agent's requirements, with tracetwin among them.
      - run: pip install -r requirements.txt
      - run: tracetwin gate dataset --repeats 3 --junit gate.xml --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gate
          path: gate.xml
