# What is installed beside the executable, and the Debian package.

VERSION := $(shell sed -n 's/.*UTALLY_VERSION "\(.*\)"/\1/p' user/util/version.h)

MAN_DIR ?= $(PREFIX)/share/man
DOC_DIR ?= $(PREFIX)/share/doc/utally
BASH_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions

# $(1): a man page's name. $(2): its section. $(3): the page of docs/ to make it from. $(4): a summary.
define man_page_rule
MAN_PAGES += $(BUILD)/man/man$(2)/$(1).$(2)
$(BUILD)/man/man$(2)/$(1).$(2): docs/$(3) packaging/man/md2scd.awk user/util/version.h
	$$(call say,MAN)
	$(Q)awk -v page='$(1)($(2))' -v summary='$(4)' -v version=$(VERSION) \
		-f packaging/man/md2scd.awk $$< >$$@.scd
	$(Q)scdoc <$$@.scd >$$@
endef
man_page = $(eval $(man_page_rule))

$(call man_page,utally,1,commands.md,count and time the functions of running processes)
$(call man_page,utally-exporters,7,exporters.md,formats for monitoring systems and profile viewers)
$(call man_page,utally-fleet,7,fleet.md,running utally as a service on many hosts)

.PHONY: man install-manual install-completion deb check-ship
man: $(MAN_PAGES) ## build the man pages from docs/

install: install-manual install-completion

install-manual: $(MAN_PAGES)
	for page in $(MAN_PAGES:$(BUILD)/man/%=%); do \
		install -D -m 644 $(BUILD)/man/$$page "$(DESTDIR)$(MAN_DIR)/$$page" || exit; done
	install -D -m 644 -t "$(DESTDIR)$(DOC_DIR)" README.md
	install -D -m 644 -t "$(DESTDIR)$(DOC_DIR)/docs" $(wildcard docs/*.*)

install-completion:
	install -D -m 644 packaging/completion/utally.bash "$(DESTDIR)$(BASH_DIR)/utally"
	install -D -m 644 packaging/completion/_utally "$(DESTDIR)$(ZSH_DIR)/_utally"

# debhelper wants debian/ at the top of a tree that it may clean, so it gets a copy.
DEB_TREE := $(BUILD)/deb/utally-$(VERSION)
DEB := $(BUILD)/deb/utally_$(VERSION)_amd64.deb

deb: ## build a Debian package in build/deb and check it with lintian
	rm -rf $(BUILD)/deb && mkdir -p $(DEB_TREE)
	cp -r $(filter-out build $(BUILD),$(wildcard *)) packaging/debian $(DEB_TREE)
	sed -i "s/@BUILD_DEPENDS@/$$(grep -vx -e '#.*' -e gcc -e libc6-dev mk/packages/build.txt | \
		paste -sd,)/" $(DEB_TREE)/debian/control
	cd $(DEB_TREE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	lintian --allow-root --fail-on error $(DEB:.deb=.changes)
	@echo "Built $(DEB)"

check-ship: deb ## try the package and a fresh clone in bare Debian roots (root, network, slow)
	packaging/check-ship $(DEB) $(BUILD)/ship $(SHIP_TESTS)

$(BUILD)/tests/e2e-cli: | $(MAN_PAGES)
