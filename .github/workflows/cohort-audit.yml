# Fails when a contract breaks. To use it in your own project, copy this file and make the
# install step point at your copy of cohort-audit: pip install "git+https://…/cohort-audit@COMMIT".
name: cohort-audit
on: [push, pull_request]

permissions:
  contents: read

jobs:
  contracts:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install cohort-audit
        run: pip install --constraint constraints.txt .
      - name: Keep downloads and parsed tables between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/cohort-audit
          key: cohort-audit-${{ hashFiles('**/*.toml') }}
          restore-keys: cohort-audit-
      - name: Check the contracts
        # The screen gives each finding's file and row, which can tell a label; the summary does not.
        run: cohort-audit check > /dev/null
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('reports/audit.md') != '' }}
        run: cat reports/audit.md >> "$GITHUB_STEP_SUMMARY"
      # The reports only: the warehouse holds each sample's label and covariates.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cohort-audit-reports
          path: reports/
