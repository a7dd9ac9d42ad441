version: "2"
run:
  relative-path-mode: cfg
linters:
  default: standard
  enable: [depguard, forbidigo, errorlint, ginkgolinter, misspell, unconvert]
  settings:
    depguard:
      rules:
        sim:
          files: ["${base-path}/sim/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/upsim/upsim/sim/guest]
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/upsim/upsim/orchestrator/api
          deny:
            - pkg: github.com/upsim/upsim/cluster
            - pkg: github.com/upsim/upsim/orchestrator
            - pkg: github.com/upsim/upsim/scenarios
            - pkg: github.com/upsim/upsim/fuzz
            - pkg: github.com/upsim/upsim/reports
        cluster:
          files: ["${base-path}/cluster/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/orchestrator
            - pkg: github.com/upsim/upsim/scenarios
            - pkg: github.com/upsim/upsim/fuzz
            - pkg: github.com/upsim/upsim/reports
        orchestrator:
          files: ["${base-path}/orchestrator/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/cluster
            - pkg: github.com/upsim/upsim/scenarios
            - pkg: github.com/upsim/upsim/fuzz
            - pkg: github.com/upsim/upsim/reports
        scenarios:
          files: ["${base-path}/scenarios/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/fuzz
            - pkg: github.com/upsim/upsim/reports
        # The runner and the general invariants know only the interfaces of package update.
        any-updater:
          files:
            - "${base-path}/scenarios/internal/{runner,update,faults,importer,machines,standin,admin,applied,capacity,operators,guests}/**"
            - "${base-path}/scenarios/internal/invariants/*.go"
            - "${base-path}/scenarios/internal/invariants/{general,advice}/**"
            - "!${base-path}/scenarios/internal/runner/tools.go"
            - "!$test"
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/orchestrator
            - pkg: github.com/upsim/upsim/scenarios/internal/openshift
            - pkg: github.com/upsim/upsim/scenarios/internal/invariants/openshift
        # An invariant shares no code with what it judges.
        invariants:
          files: ["${base-path}/scenarios/internal/invariants/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/upsim/upsim/orchestrator/api
            - github.com/upsim/upsim/orchestrator/payload
          deny:
            - pkg: github.com/upsim/upsim/orchestrator
            - pkg: github.com/upsim/upsim/internal/seams
            - pkg: github.com/upsim/upsim/scenarios/internal/defects
        advice:
          files: ["${base-path}/scenarios/internal/invariants/advice/**"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/scenarios/internal/invariants/general
        fuzz:
          files: ["${base-path}/fuzz/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/reports
        # A test that uses no Helm or kubectl must not link them.
        tools:
          files: ["$all", "!${base-path}/scenarios/internal/{helm,kubectl,kustomize,toolclient}/**", "!${base-path}/scenarios/updaters/**", "!${base-path}/docs/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: helm.sh/helm
            - pkg: k8s.io/kubectl
            - pkg: sigs.k8s.io/kustomize
            - pkg: github.com/upsim/upsim/scenarios/internal/helm
            - pkg: github.com/upsim/upsim/scenarios/internal/kubectl
            - pkg: github.com/upsim/upsim/scenarios/internal/kustomize
        live:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/cluster/live/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/upsim/upsim/cluster/live
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: simulated code takes its time from the kernel
        - pattern: ^v1\.(Now|NowMicro)$
          msg: simulated code takes its time from the kernel
        - pattern: ^context\.With(Timeout|Deadline)
          msg: simulated code takes its time from the kernel
        - pattern: ^(wait\.(Poll|Until|Exponential|Jitter)|retry\.)
          msg: this sleeps on the wall clock
        - pattern: ^rand\.(N|(Int|Uint|Float|Perm|Shuffle|Read|String|Text|Norm|Exp)\w*)$
          msg: simulated code draws from a named stream of the kernel
        - pattern: ^uuid\.New
          msg: simulated code draws from a named stream of the kernel
    staticcheck:
      dot-import-whitelist: [github.com/upsim/upsim/scenarios/matchers, github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These run outside the simulation.
      - path: ^(cluster/live/|cmd/|fuzz/campaign/|sim/guest/|scenarios/internal/guests/child/|docs/examples/operator/)|_test\.go$
        linters: [forbidigo]
      # What is deprecated for others is still the command's plumbing.
      - path: ^cmd/|_test\.go$
        text: "SA1019: reports\\."
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
