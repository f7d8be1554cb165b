# Release files. Set VERSION to name a release that has no tag.

DIST ?= dist
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null)),0.0.0+$(or $(shell git log -1 --format=%cd.%h --date=format:%Y%m%d 2>/dev/null),unknown))

# The dates in man pages and packages are the commit's, so that a build can be repeated.
dist: export SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),0)

.PHONY: dist
dist: $(PLATFORMS:%=dist-binary-%) $(patsubst linux-%,dist-deb-%,$(filter linux-%,$(PLATFORMS))) ## Build release binaries, .deb packages and checksums in dist
	cd '$(DIST)' && rm -rf stage && sha256sum corewalk[-_]$(VERSION)[-_]* >SHA256SUMS

dist-binary-%:
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) go build -trimpath \
		-ldflags '-s -w -X corewalk/internal/cli.release=$(VERSION)' \
		-o '$(DIST)/corewalk-$(VERSION)-$*$(if $(filter windows-%,$*),.exe)' ./cmd/corewalk

dist-deb-%: STAGE = $(DIST)/stage/$*
dist-deb-%: dist-binary-linux-%
	rm -rf '$(STAGE)'
	install -D -m 755 '$(DIST)/corewalk-$(VERSION)-linux-$*' '$(STAGE)/usr/bin/corewalk'
	install -D -m 644 LICENSE '$(STAGE)/usr/share/doc/corewalk/copyright'
	cp -R docs/. '$(STAGE)/usr/share/doc/corewalk'
	go run -trimpath ./packaging/manpages '$(STAGE)/usr/share'
	gzip -9n '$(STAGE)'/usr/share/man/man1/*.1
	mkdir '$(STAGE)/DEBIAN'
	sed -e 's/@VERSION@/$(VERSION)/' -e 's/@ARCH@/$*/' -e "s/@SIZE@/$$(du -sk '$(STAGE)/usr' | cut -f1)/" \
		packaging/control >'$(STAGE)/DEBIAN/control'
	chmod -R u=rwX,go=rX '$(STAGE)'
	dpkg-deb --root-owner-group -Zgzip --build '$(STAGE)' '$(DIST)/corewalk_$(VERSION)_$*.deb'
