LINT_VERSION := 2.12.2
LINT_HOME := .tools/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_HOME)/bin/golangci-lint
# A module of its own, which shows that the exported API is enough.
EXAMPLE := docs/examples/nodeupgrade
OPERATOR := docs/examples/operator
MODULES := . sim/guest $(EXAMPLE) $(OPERATOR)
HELM_HOME := .tools/helm-4.2.0

.PHONY: test lint

# UPSIM_ENVTEST makes the specs that need a real API server install one, not skip.
test: $(HELM_HOME)
	UPSIM_ENVTEST=1 PATH=$(CURDIR)/$(HELM_HOME)/bin:$$PATH go test -vet=off -timeout 15m ./...
	go test -C $(EXAMPLE) -vet=off ./...

# The tests that compare upsim with the real Helm skip without one.
$(HELM_HOME):
	if command -v micromamba >/dev/null; then micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge kubernetes-helm=4.2.0 actionlint; fi

# One workspace holds all modules, so their dependencies are analysed once.
# Named go.work, it would also capture the builds that other targets make under .tools.
lint: export GOWORK := $(CURDIR)/.tools/lint.work
# A shared cache would answer with another checkout's paths, which no exclusion matches.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: $(LINT)
	mkdir -p .tools && rm -f $(GOWORK) && go work init $(addprefix $(CURDIR)/,$(MODULES))
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet $(MODULES:%=./%/...)
	$(LINT) run $(MODULES:%=./%/...)
	GOWORK=off go run ./cmd/upsim/internal/apidiff cmd/upsim/internal/apidiff/released.txt

$(LINT):
	if command -v micromamba >/dev/null; then \
	  micromamba create -y -q -p $(CURDIR)/$(LINT_HOME) -c conda-forge golangci-lint=$(LINT_VERSION); \
	else \
	  GOWORK=off GOBIN=$(CURDIR)/$(LINT_HOME)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi

.PHONY: bench dist

# ROWS narrows the table, and AGAINST names a commit to compare with: make bench ROWS="release 500" AGAINST=6baf860.
bench: $(HELM_HOME)
	@test -n "$(UPSIM_CORPUS)" || { echo "set UPSIM_CORPUS to the folder that holds releases/4.19 and releases/4.20"; exit 2; }
	go build -o .tools/upsim ./cmd/upsim
	if [ -n "$(AGAINST)" ]; then \
	  rm -rf .tools/other && mkdir .tools/other && git archive $(AGAINST) | tar -x -C .tools/other && go build -C .tools/other -o upsim ./cmd/upsim; \
	fi
	PATH=$(CURDIR)/$(HELM_HOME)/bin:$$PATH go run ./cmd/upsim/internal/bench $(if $(AGAINST),-against $(CURDIR)/.tools/other/upsim) $(CURDIR)/.tools/upsim $(abspath $(UPSIM_CORPUS)) $(ROWS)

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

dist:
	for platform in $(PLATFORMS); do \
	  CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -o dist/upsim-$$platform \
	    -ldflags "-s -w -X github.com/upsim/upsim/internal/build.stamped=$(VERSION)" ./cmd/upsim || exit 1; \
	done

.PHONY: defects

# DEFECTS narrows the table: make defects DEFECTS="no-uncordon opaque-errors".
# The campaigns and their findings stay in .tools/defects.
defects:
	go build -o .tools/upsim ./cmd/upsim
	go run ./cmd/upsim/internal/defects .tools/upsim .tools/defects $(DEFECTS)

.PHONY: conformance

# The long form of the comparison of the memory back end with a real API server.
conformance:
	UPSIM_ENVTEST=1 go test -count 1 -timeout 2h ./cluster/live/internal/conformance -v -long -ginkgo.timeout 2h

.PHONY: fidelity

CLUSTERS ?= 100
FIRST ?= 1

# Compares our scheduler and controllers with the real ones.
fidelity:
	UPSIM_ENVTEST=1 go test -C cluster/live/internal/fidelity -timeout 3h -ginkgo.timeout 3h -clusters $(CLUSTERS) -first $(FIRST)

.PHONY: tools

PAIRS ?= 500

# Compares our Helm and kubectl with the real programs.
tools: $(HELM_HOME)
	UPSIM_ENVTEST=1 PATH=$(CURDIR)/$(HELM_HOME)/bin:$$PATH go test -C cluster/live/internal/tools -v -timeout 3h -pairs $(PAIRS) -first $(FIRST)

.PHONY: guests

# Fuzzes the example operator and three bugs put into it, and checks that its seeds repeat. PARTS narrows it.
guests:
	go build -o .tools/upsim ./cmd/upsim
	$(OPERATOR)/check.sh $(CURDIR)/.tools/upsim $(CURDIR)/.tools/guests $(PARTS)

.PHONY: mutants

# Fuzzes 300 mutants of the orchestrator, which FIRST picks, and prints the score and the survivors.
mutants:
	go run ./cmd/upsim/internal/mutants -seed $(FIRST)
