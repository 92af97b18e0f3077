# Fixtures for the tests of finding code and following processes.

FINDING := $(FIXTURES)/target

# The tests look for the clones and cold parts that gcc makes.
finding_variant = $(call fixture_variant,target/finding$(1),target/finding.c,$(2) -Wl$(comma)--build-id)
comma := ,
$(call finding_variant,,gcc)
$(call finding_variant,-fixed,gcc -no-pie -fno-pie)
$(call finding_variant,-static,gcc -static -DSTATIC)
$(call finding_variant,-static-pie,gcc -static-pie -DSTATIC)
$(call finding_variant,-lld,gcc -fuse-ld=lld)
$(call finding_variant,-based,gcc -no-pie -Wl$(comma)-Ttext-segment=0x30000000)
$(call finding_variant,-musl,musl-gcc)

PLUGIN_FLAGS := -shared -fPIC -Wl,--version-script=tests/fixtures/target/plugin.map
$(call fixture_variant,target/libplugin.so.1,target/plugin.c,$(CC) $(PLUGIN_FLAGS))
$(call fixture_variant,target/libbased.so,target/plugin.c,$(CC) $(PLUGIN_FLAGS) \
	-Wl$(comma)-Ttext-segment=0x20000000)

$(call fixture_variant,target/variables,target/variables.c target/variables_twin.c,gcc)
$(call fixture_variant,target/variables-pic,target/variables.c target/variables_twin.c,gcc -fPIC)
$(call fixture_variant,target/variables-fixed,target/variables.c target/variables_twin.c,gcc \
	-no-pie -fno-pie)

layouts_variant = $(call fixture_variant,target/layouts-$(1),target/layouts.cc target/layouts_home.cc,$(2))
$(call layouts_variant,gcc,g++)
$(call layouts_variant,gcc-units,g++ -fdebug-types-section)
$(call layouts_variant,clang-units,$(CLANG) --driver-mode=g++ -gdwarf-4 -fdebug-types-section)

STRIPPED := $(addprefix finding-,bare debuglink mini)
$(STRIPPED:%=$(FINDING)/%): $(FINDING)/finding-%: tests/fixtures/target/strip $(FINDING)/finding
	$(call say,STRIP)
	$(Q)$< $* $(word 2,$^) $@

$(FINDING)/libheadless.so: tests/fixtures/target/strip $(FINDING)/libplugin.so.1
	$(call say,STRIP)
	$(Q)$< headless $(word 2,$^) $@

$(FINDING)/server-stripped: tests/fixtures/target/server.go
	$(call say,GO)
	$(Q)$(GO_BUILD) -ldflags '-s -w' -o $@ $<

$(FINDING)/crate: FIXTURE_RUSTFLAGS += --crate-name shop -C opt-level=1
$(FINDING)/crate-v0: tests/fixtures/target/crate.rs
	$(call say,RUSTC)
	$(Q)MAKEFLAGS= $(RUSTC) --edition 2021 --crate-name shop -C opt-level=1 -C symbol-mangling-version=v0 -o $@ $<

FINDING_FIXTURES := $(addprefix target/,finding $(STRIPPED) \
	$(addprefix finding-,fixed static static-pie lld based musl) \
	libplugin.so.1 libbased.so libheadless.so names markers server server-stripped crate crate-v0)

$(call test_needs,unit-target,$(FINDING_FIXTURES) idle32 \
	$(addprefix target/layouts-,gcc gcc-units clang-units))
$(call test_needs,e2e-finding,$(FINDING_FIXTURES) $(addprefix target/variables,-pic -fixed) \
	target/variables)
$(call test_needs,e2e-following,target/finding target/finding-fixed target/libplugin.so.1)
