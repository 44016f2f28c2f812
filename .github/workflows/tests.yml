name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest, macos-15-intel]
        python: ["3.11", "3.13"]
        netlogo: [6.4.0, 7.0.4]
        exclude:
          - { python: "3.11", netlogo: 7.0.4 }
          - { python: "3.13", netlogo: 6.4.0 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      VERSION: ${{ matrix.netlogo }}
      DOWNLOADS: https://github.com/NetLogo/NetLogo/releases/download/v${{ matrix.netlogo }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - name: Install NetLogo on Linux
        if: runner.os == 'Linux'
        run: curl -fsSL "$DOWNLOADS/NetLogo-$VERSION-64.tgz" | tar -xz -C "$HOME"
      - name: Install NetLogo on Windows
        if: runner.os == 'Windows'
        run: |
          curl -fsSL -o "$RUNNER_TEMP/NetLogo.msi" "$DOWNLOADS/NetLogo-$VERSION-64.msi"
          cd "$RUNNER_TEMP" && msiexec //i NetLogo.msi //qn
      - name: Install NetLogo on macOS
        if: runner.os == 'macOS'
        run: |
          suffix=-$(uname -m | sed s/arm64/aarch64/)
          [ "$VERSION" != 6.4.0 ] || suffix=
          curl -fsSL -o "$RUNNER_TEMP/NetLogo.dmg" "$DOWNLOADS/NetLogo-$VERSION$suffix.dmg"
          hdiutil attach -mountpoint "$RUNNER_TEMP/image" "$RUNNER_TEMP/NetLogo.dmg"
          cp -R "$RUNNER_TEMP/image/NetLogo $VERSION" /Applications
      - run: pip install -e ".[test]"
      # The tests would skip if NetLogo were not found.
      - run: pyimos netlogo install && pyimos doctor
      - run: pytest

  static:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -e ".[test,lint]" uv
      - run: ruff check . && ruff format --check . && lint-imports
      - run: for platform in linux win32 darwin; do mypy --platform "$platform"; done
      - run: python .ci/check_wheels.py
      - name: Check the calls into NetLogo against its source
        env:
          NETLOGO_SOURCE: ${{ runner.temp }}/NetLogo
        run: |
          git clone --bare https://github.com/NetLogo/NetLogo "$NETLOGO_SOURCE"
          pytest tests/bridge/test_netlogo_source.py
