version: "2"
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - errorlint
  - forcetypeassert
  - gocognit
  - gocritic
  - gosec
  - nilerr
  - nilnil
  - noctx
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    gocritic:
      disabled-checks: [appendAssign]
    gosec:
      # Reading the files and running the programs that the user names is the job.
      # G101 takes every "bypass" for a password.
      excludes: [G101, G204, G304, G702, G703, G704]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
    - path: (^hack/|_test\.go$)
      linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubectl-fix/kubectl-fix]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
