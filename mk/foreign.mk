.PHONY: foreign-cores foreign-tests

FOREIGN := $(CACHE)/foreign

foreign-cores: build ## Make real arm64 and SPARC cores in emulators, renew their packs, and test both
	testdata/foreign/sparc.sh $(FOREIGN)/sparc
	testdata/foreign/arm64.sh $(FOREIGN)/arm64
	PAGES=4k testdata/foreign/arm64.sh $(FOREIGN)/arm64 testdata/foreign/arm64-sampling.sh
	testdata/foreign/pack.sh $(FOREIGN)
	COREWALK_FOREIGN=$(FOREIGN) go test -count=1 -timeout $(TIMEOUT) -run Foreign ./internal/arch

foreign-tests: ## Run the tests of the unwinder and the runtimes on an emulated arm64 machine
	PAGES=4k SUITE="internal/unwind internal/vm/mono internal/vm/hotspot internal/vm/hotspot/show" \
		testdata/foreign/arm64.sh $(FOREIGN)/arm64 testdata/foreign/arm64-suite.sh
	@cd $(FOREIGN)/arm64/out && echo "$$(grep -c -e '--- PASS' suite.txt) passed; see $$PWD/suite.txt" && ! grep FAIL suite.txt
