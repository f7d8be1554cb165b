.PHONY: foreign-cores

FOREIGN := $(CACHE)/foreign

foreign-cores: build ## Make real arm64 and SPARC cores in emulators, renew their packs, and test both
	testdata/foreign/sparc.sh $(FOREIGN)/sparc
	testdata/foreign/arm64.sh $(FOREIGN)/arm64
	PAGES=4k testdata/foreign/arm64.sh $(FOREIGN)/arm64 testdata/foreign/arm64-sampling.sh
	testdata/foreign/pack.sh $(FOREIGN)
	COREWALK_FOREIGN=$(FOREIGN) go test -count=1 -timeout $(TIMEOUT) -run Foreign ./internal/arch
