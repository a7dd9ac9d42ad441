LINT_VERSION := 2.12.2
LINT_HOME := .tools/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_HOME)/bin/golangci-lint

.PHONY: test lint

# UPSIM_ENVTEST makes the specs that need a real API server install one, not skip.
test:
	UPSIM_ENVTEST=1 go test -timeout 15m ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet ./...
	$(LINT) run ./...

$(LINT):
	if command -v micromamba >/dev/null; then \
	  micromamba create -y -q -p $(CURDIR)/$(LINT_HOME) -c conda-forge golangci-lint=$(LINT_VERSION); \
	else \
	  GOBIN=$(CURDIR)/$(LINT_HOME)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi
