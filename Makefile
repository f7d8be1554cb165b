# Run `make help` for the targets. A feature may add its own in mk/NAME.mk.

SHELL := /bin/sh
.DEFAULT_GOAL := build

export CGO_ENABLED := 0
# With the same flags, the binary, the linter and the tests share the packages that were compiled.
export GOFLAGS := $(GOFLAGS) -trimpath
# Runtimes and tools are kept outside the checkout; see docs/testing.md.
CACHE := $(or $(COREWALK_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/corewalk)

P ?= ./...
T ?= .
B ?= .
TIMEOUT := 20m
# Many tests mostly wait for the process that they watch, so more run at once than there are processors.
JOBS = $(shell expr $$(nproc) + 1)
# Packages start in the order in which they are named. A slow one that starts late would end alone.
SLOWEST := $(addprefix ./internal/,vm/hotspot hangtest targettest vm/mono dumptest crashtest servertest)

# The browser tests are a module of their own, which no pattern of the main module matches.
BROWSER := ./internal/render/page/browsertest
MAIN_P = $(filter-out $(BROWSER) $(BROWSER)/%,$(P))
BROWSER_P = $(strip $(foreach p,$(P),$(filter $(p:%/=%) $(subst ...,%,$p),$(BROWSER) $(BROWSER)/)))
# in_modules runs a command in each module of which P names packages. It sets status if any run fails.
in_modules = status=0; \
	$(if $(MAIN_P),$(1) $(MAIN_P) $(2) || status=1;) \
	$(if $(BROWSER_P),(cd $(BROWSER) && $(1) . $(2)) || status=1;)

LINT_VERSION := 2.12.2
LINT_HOME := $(CACHE)/tools/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_HOME)/bin/golangci-lint
# A shared cache names the files of other checkouts, and misses their nolint lines once those are gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.PHONY: help build runtimes test test-all lint cross bench demo clean clean-cores

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14

build: ## Build bin/corewalk
	go build -o bin/corewalk ./cmd/corewalk

runtimes: ## Install the JDKs and Monos that the tests use
	go run ./internal/testbed/setup

# Go's cache of test results can't see that a runtime came or went, hence -count=1. Vet is left to make lint.
test: override P := $(patsubst ./...,$(SLOWEST) ./...,$(P))
test: runtimes ## Run the tests; P=packages and T=regexp choose a part
	@skips=$$(mktemp); \
	$(call in_modules,COREWALK_SKIPS=$$skips go test -count=1 -vet=off -p $(JOBS) -parallel $(JOBS) -timeout $(TIMEOUT) -run '$(T)',$(TESTFLAGS)) \
	echo "$$(wc -l <$$skips) tests were skipped for want of a runtime or tool"; \
	sort $$skips | uniq -c; rm $$skips; exit $$status

test-all: ## Run the tests in their long forms, and on more JDKs
	COREWALK_THOROUGH=1 $(MAKE) test TIMEOUT=6h

lint: $(LINT) ## Check formatting, and run go vet, golangci-lint and lint-js
	@unformatted=$$(gofmt -l .) && [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(call in_modules,go vet -tags bench) exit $$status
	$(call in_modules,$(LINT) run) exit $$status

$(LINT):
	if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --root-prefix $(CACHE)/conda/root --prefix $(LINT_HOME) \
			--override-channels --channel conda-forge golangci-lint=$(LINT_VERSION); \
	else \
		GOBIN=$(LINT_HOME)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi

cross: ## Check that the code compiles for macOS and Windows
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

bench: ## Time corewalk beside its peers; B=regexp chooses a part, and QUICK=1 leaves out the slow peers
	cd bench && go test -tags bench -count=1 -timeout 3h $(if $(QUICK),-short) -run '$(B)'

demo: build ## Crash a real JVM, and ask corewalk what happened
	@core=$$(go run ./internal/testbed/demo) && printf '\n$$ bin/corewalk %s\n' "$$core" && bin/corewalk "$$core"

clean: ## Remove what was built in the checkout
	rm -rf bin dist

clean-cores: ## Remove the cached scenario builds and cores
	cd "$(or $(COREWALK_CORES),/var/tmp/corewalk-$(shell id -u))" 2>/dev/null || exit 0; rm -rf build crash idle live made

-include mk/*.mk
