# A tag such as v1.2.3 becomes a release, with the files that the action installs.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: The tag names the version
        run: grep --fixed-strings "project(perfsheriff VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: scripts/build --minimal
      - run: cpack --config build/CPackConfig.cmake -B dist
      - name: The package installs and runs
        run: |
          sudo apt-get install --yes ./dist/*.deb
          perfsheriff --version
      - uses: actions/upload-artifact@v7
        with:
          name: release-${{ matrix.runner }}
          path: |
            dist/*.deb
            dist/*.tar.gz
          retention-days: 1

  # The only job that can write runs none of the repository's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: release-*
          merge-multiple: true
      - run: sha256sum -- *.deb *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
