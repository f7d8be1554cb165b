.PHONY: foreign-cores foreign-sparc foreign-arm64 foreign-tests

FOREIGN := $(CACHE)/foreign

FOREIGN_TEST := COREWALK_FOREIGN=$(FOREIGN) go test -count=1 -timeout $(TIMEOUT)

foreign-cores: foreign-sparc foreign-arm64 ## Make real SPARC and arm64 cores in emulators, renew their packs, and test both

foreign-sparc: build runtimes ## Do that for SPARC alone, with a JVM that it builds once
	testdata/foreign/sparc.sh $(FOREIGN)/sparc $(CACHE)/conda/jdk-8
	testdata/foreign/pack.sh $(FOREIGN) sparc
	$(FOREIGN_TEST) ./internal/inspect -run ForeignSPARC -renew-heap
	$(FOREIGN_TEST) -run 'ForeignSPARC|ForeignC/(chains|bare)(32|64)' ./internal/arch ./internal/vm/hotspot/dumpwrite

foreign-arm64: build ## Do that for arm64 alone
	testdata/foreign/arm64.sh $(FOREIGN)/arm64
	PAGES=4k testdata/foreign/arm64.sh $(FOREIGN)/arm64 testdata/foreign/arm64-sampling.sh
	testdata/foreign/pack.sh $(FOREIGN) arm64
	$(FOREIGN_TEST) -run Foreign -skip 'ForeignSPARC|ForeignC/(chains|bare)(32|64)' ./internal/arch

foreign-tests: ## Run the tests of the unwinder and the runtimes on an emulated arm64 machine
	PAGES=4k SUITE="internal/unwind internal/vm/mono internal/vm/hotspot internal/vm/hotspot/show" \
		testdata/foreign/arm64.sh $(FOREIGN)/arm64 testdata/foreign/arm64-suite.sh
	@cd $(FOREIGN)/arm64/out && echo "$$(grep -c -e '--- PASS' suite.txt) passed; see $$PWD/suite.txt" && ! grep FAIL suite.txt
