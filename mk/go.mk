# Debian 12's Go is 1.19, and tests need a recent one too: NAME.go also gives NAME-current.
# CURRENT_GO may name one. Otherwise micromamba, where there is one, installs conda-forge's.

FETCHED_GO := $(FIXTURES)/.current-go/bin/go
CURRENT_GO ?= $(if $(shell command -v micromamba),$(FETCHED_GO))

# For test_needs: the fixtures of these names, if they can be built.
with_current_go = $(if $(CURRENT_GO),$(1:%=%-current))

$(FETCHED_GO):
	@printf '  %-6s %s\n' FETCH $@
	$(Q)micromamba create -q -y -p $(abspath $(@D)/..) -c conda-forge 'go-nocgo>=1.26' >/dev/null

$(FIXTURES)/%-current: private GO = $(CURRENT_GO)
$(FIXTURES)/%-current: tests/fixtures/%.go | $(filter $(FETCHED_GO),$(CURRENT_GO))
	$(call say,GO)
	$(Q)$(GO_BUILD) $(FIXTURE_GOFLAGS) -o $@ $<
