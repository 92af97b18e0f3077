# Builds build/utally. `make help` lists the other targets; docs/development.md explains them.

BUILD ?= build$(CROSS:%=/%)
FIXTURES := $(BUILD)/fixtures
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

MAKEFLAGS += --no-builtin-rules
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

Q := $(if $(filter 1,$(V)),,@)
say = $(Q)mkdir -p $(@D)$(if $(Q),; printf '  %-6s %s\n' $(1) $@)

# packages.mk may install what the others ask pkg-config about, and any file may use the variables
# and functions of these.
FIRST := mk/packages.mk mk/cross.mk mk/product.mk mk/fixtures.mk mk/test.mk
include $(FIRST) $(filter-out $(FIRST),$(sort $(wildcard mk/*.mk)))

.PHONY: clean help
clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1\t\2/p' Makefile mk/*.mk | sort | expand -t 14

# These folders hold other trees, whose *.d files are not ours.
-include $(shell find $(BUILD) $(foreach tree,deb ship arm64 sysroot debian,-path $(BUILD)/$(tree) -prune -o) \
	-name '*.d' -type f -print 2>/dev/null)
