version: 2
project_name: extension-settings

before:
  hooks:
    - scripts/manual

builds:
  - main: ./cmd/extension-settings
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - src: .manual/completions
        dst: completions
      - src: .manual/man
        dst: man

snapshot:
  version_template: "{{.Env.VERSION}}"

changelog:
  disable: true
