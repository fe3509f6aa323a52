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
        # Each package under service/internal imports only those before it in docs/design.md.
        layer-pattern:
          files: ["**/service/internal/{cursor,dates,names,pattern}/*.go"]
          deny:
            - &access {pkg: github.com/folderd/folderd/service/internal/access}
            - &tree {pkg: github.com/folderd/folderd/service/internal/tree}
            - &query {pkg: github.com/folderd/folderd/service/internal/query}
            - &change {pkg: github.com/folderd/folderd/service/internal/change}
            - &preview {pkg: github.com/folderd/folderd/service/internal/preview}
            - &plan {pkg: github.com/folderd/folderd/service/internal/plan}
            - &history {pkg: github.com/folderd/folderd/service/internal/history}
            - &importer {pkg: github.com/folderd/folderd/service/internal/importer}
            - &holder {pkg: github.com/folderd/folderd/service/internal/holder}
            - &fsck {pkg: github.com/folderd/folderd/service/internal/fsck}
            - &survey {pkg: github.com/folderd/folderd/service/internal/survey}
            - &review {pkg: github.com/folderd/folderd/service/internal/review}
        layer-access:
          files: ["**/service/internal/access/*.go"]
          deny: [*tree, *query, *change, *preview, *plan, *history, *importer, *holder, *fsck, *survey, *review]
        layer-tree:
          files: ["**/service/internal/tree/*.go"]
          deny: [*query, *change, *preview, *plan, *history, *importer, *holder, *fsck, *survey, *review]
        layer-query:
          files: ["**/service/internal/query/*.go"]
          deny: [*change, *preview, *plan, *history, *importer, *holder, *fsck, *survey, *review]
        layer-change:
          files: ["**/service/internal/change/*.go"]
          deny: [*preview, *plan, *history, *importer, *holder, *fsck, *survey, *review]
        layer-preview:
          files: ["**/service/internal/preview/*.go"]
          deny: [*plan, *history, *importer, *holder, *fsck, *survey, *review]
        layer-plan:
          files: ["**/service/internal/plan/*.go"]
          deny: [*history, *importer, *holder, *fsck, *survey, *review]
        layer-history:
          files: ["**/service/internal/history/*.go"]
          deny: [*importer, *holder, *fsck, *survey, *review]
        layer-importer:
          files: ["**/service/internal/importer/*.go"]
          deny: [*holder, *fsck, *survey, *review]
        layer-holder:
          files: ["**/service/internal/holder/*.go"]
          deny: [*fsck, *survey, *review]
        layer-fsck:
          files: ["**/service/internal/fsck/*.go"]
          deny: [*survey, *review]
        layer-survey:
          files: ["**/service/internal/survey/*.go"]
          deny: [*review]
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
