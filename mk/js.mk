# Checks of the scripts. The product needs no Node: its scripts are embedded as they are written.

.PHONY: lint-js

JS_TOOLS := $(CACHE)/tools/js-$(firstword $(shell cksum mk/js/package-lock.json))
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive

lint: lint-js

lint-js: $(JS_TOOLS)/installed ## Check the scripts with ESLint and tsc
	NODE_PATH=$(JS_TOOLS)/node_modules $(JS_TOOLS)/node_modules/.bin/eslint --config mk/js/eslint.config.cjs --max-warnings 0 internal testdata mk
	$(JS_TOOLS)/node_modules/.bin/tsc --project mk/js

$(JS_TOOLS)/installed:
	command -v npm >/dev/null || { $(AS_ROOT) apt-get -q update && $(AS_ROOT) apt-get -qy install --no-install-recommends nodejs npm; }
	mkdir -p $(JS_TOOLS) && cp mk/js/package.json mk/js/package-lock.json $(JS_TOOLS)
	cd $(JS_TOOLS) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	touch $@
