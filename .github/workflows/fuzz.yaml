name: Fuzz

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      duration:
        description: How long each shard searches, up to 5h
        default: 4h

permissions:
  contents: read

jobs:
  # Shards can be merged only if one program ran them all.
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build -o upsim ./cmd/upsim
      - uses: actions/upload-artifact@v4
        with:
          name: upsim
          path: upsim

  search:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      DURATION: ${{ inputs.duration || '4h' }}
      INDEX: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: upsim
      - run: chmod +x upsim
      # Each night has a seed of its own.
      - run: ./upsim fuzz --seed "$GITHUB_RUN_NUMBER" --for "$DURATION" --shard "$INDEX/$SHARDS" --out shard
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  report:
    needs: [build, search]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - run: chmod +x artifacts/upsim/upsim
      - run: artifacts/upsim/upsim report artifacts/shard-* --report report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report
          overwrite: true
