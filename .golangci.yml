version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        generated-clients-only:
          files: ["**/gateway/**", "**/web/**", "**/client/*.go", "**/cmd/folderd/internal/directussync/**", "!$test"]
          deny:
            - pkg: github.com/folderd/folderd/service
              desc: this package reaches the service only through the generated clients
            - pkg: github.com/folderd/folderd/server
              desc: this package reaches the service only through the generated clients
        rules-in-service:
          files: ["!**/service/**", "!**/store/**"]
          deny:
            - pkg: github.com/folderd/folderd/store
              desc: only the service, which holds the rules, may touch the store
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/folderd/folderd]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
