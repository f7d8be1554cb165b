version: "2"

run:
  build-tags: [bench]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    funlen:
      lines: 100
      statements: 60
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    warn-unused: false
    presets:
      - std-error-handling # closing a file that was only read, and printing
    rules:
      # A table of cases is long without being hard to follow.
      - path: _test\.go
        linters: [funlen]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
