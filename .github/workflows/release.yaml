name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          install-only: true
      - run: make dist VERSION="$GITHUB_REF_NAME" BASE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/kubectl-* dist/checksums.txt dist/plugins/*.yaml
        env:
          GH_TOKEN: ${{ github.token }}

  # The bot can only update a plugin that krew's central index already lists.
  krew:
    if: vars.IN_KREW_INDEX == 'true'
    needs: release
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        template: [.krew.yaml, .krew-why-evicted.yaml]
    steps:
      - uses: actions/checkout@v4
      - uses: rajatjindal/krew-release-bot@v0.0.46
        with:
          krew_template_file: ${{ matrix.template }}
