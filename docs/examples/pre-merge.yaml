# A workflow for .github/workflows: it upgrades the base branch's chart to that of a pull request.
name: Chart upgrade

on:
  pull_request:
    paths: ["charts/shop/**"]

permissions:
  contents: read

jobs:
  upgrade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      # Name a commit in place of main, so that the verdict changes only when you choose.
      - uses: upsim/upsim/.github/actions/upsim@main
        with:
          arguments: |
            --from=old/charts/shop
            --to=new/charts/shop
            --via=helm
            --namespace=shop
            --seeds=5
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: upsim-report
          path: upsim-report
