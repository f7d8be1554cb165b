# Checks that take too long for every change. P and T choose a part, as for make test.

.PHONY: cover race fuzz

COVERAGE := $(CURDIR)/bin/coverage
FUZZTIME ?= 30s

# Most tests run the binary, so it is built to write its counters into the same folder as theirs.
cover: ## Run the tests, and report which statements they and the binary ran
	rm -rf '$(COVERAGE)' && mkdir -p '$(COVERAGE)'
	COREWALK_COVERAGE='$(COVERAGE)' $(MAKE) test TIMEOUT=1h \
		TESTFLAGS="-cover -coverpkg=$$(go list -deps ./cmd/corewalk | grep ^corewalk/ | paste -sd,) -args -test.gocoverdir=$(COVERAGE)" \
		>'$(COVERAGE).log' 2>&1 || { sed 's/ of statements in .*//' '$(COVERAGE).log'; exit 1; }
	@go tool covdata textfmt -i '$(COVERAGE)' -o '$(COVERAGE).txt'
	@go tool cover -html '$(COVERAGE).txt' -o '$(COVERAGE).html'
	@awk 'NR > 1 { sub("/[^/]*$$", "", $$1); all[$$1] += $$2; if ($$3) run[$$1] += $$2 } \
		END { for (p in all) printf "%5.1f%%  %s\n", 100 * run[p] / all[p], p }' '$(COVERAGE).txt' | sort -k2
	@go tool cover -func '$(COVERAGE).txt' | awk 'END { print $$NF " of all statements; see bin/coverage.html" }'

race: ## Run the tests, and the binary, under the race detector
	$(MAKE) test TIMEOUT=3h CGO_ENABLED=1 TESTFLAGS=-race

fuzz: runtimes ## Run each fuzz target for FUZZTIME
	@failed=; for package in $$(go list $(P)); do \
		for target in $$(grep -ho '^func Fuzz[A-Za-z0-9]*' $${package#corewalk/}/*_test.go 2>/dev/null | cut -c6- | grep -E '$(T)'); do \
			echo "== $$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package || failed="$$failed $$package:$$target"; \
		done; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }
