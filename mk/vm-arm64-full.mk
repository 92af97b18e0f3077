# `make test-vm-arm64-full`: the end-to-end tests on Debian's arm64 programs, in a guest with a disk
# of them. It takes too long for CI.

.PHONY: test-vm-arm64-full full-guests

FULL_KERNELS ?= 6.12

ifeq ($(CROSS),)

test-vm-arm64-full: ## test packs, stacks and outputs on Debian's arm64 programs in QEMU (slow)
	$(Q)$(MAKE) --no-print-directory -j$$(nproc) CROSS=arm64 BUILD=$(BUILD)/arm64 full-guests

else

DEBIAN := $(abspath $(BUILD))/debian
DEBIAN_PACKAGES := $(SYSROOT_PACKAGES) $(shell mk/packages/manage list $(CROSS) arm64-guest)

$(DEBIAN)/shlibs: mk/packages/arm64-guest.txt mk/packages/build.txt
	@printf '  %-6s %s\n' FETCH $(@D)
	$(Q)ARCHITECTURE=$(CROSS) mk/packages/sysroot $(@D) $(DEBIAN_PACKAGES)

FULL := tests/vm/arm64/full
FULL_TESTS := $(addprefix $(BUILD)/tests/e2e-,packs languages leaks slow exporters top containers \
	guard stacks types profile metrics safety)
FULL_FIXTURES := $(addprefix $(FIXTURES)/,worker events marker_forms marker_forms-clang \
	$(addprefix packs/,JvmWork.jar allocate gowork gowork-stripped) \
	$(addprefix languages/,impostor jit Shop.jar) slow/causes slow/parks bench/Churn.jar \
	leaky $(addprefix leaky-,static jemalloc jemalloc-static tcmalloc tcmalloc-static) \
	$(addprefix profile/,script queries goroutines Requests.jar shapes) \
	mover $(addprefix mover-,static one-segment library) movable.so movable-one-segment.so reloader \
	$(addprefix stacks/,shapes shapes-clang shapes-debug-frame libcalls_back.so classes crates \
		routines routines-stripped) \
	$(addprefix types/,crate-O0 crate-O3) \
	$(addprefix plan/,panics native.so Jitted.jar) \
	$(call with_current_go,packs/gowork slow/parks stacks/routines types/gotypes))

# These link with what only the guest's disk has.
FROM_DEBIAN := -idirafter $(DEBIAN)/usr/include $(patsubst %,-L%/usr/lib/$(TRIPLET),$(SYSROOT) $(DEBIAN))
$(FULL_FIXTURES) $(BUILD)/demo/shop.o: | toolchain $(DEBIAN)/shlibs
$(filter $(FIXTURES)/leaky-% %/queries,$(FULL_FIXTURES)): private FIXTURE_FLAGS += $(FROM_DEBIAN)
$(BUILD)/demo/shop $(BUILD)/demo/shop.o: private ALL_CFLAGS += $(FROM_DEBIAN)

# The address of an anchor is in no symbol table.
$(FIXTURES)/marker_forms: private FIXTURE_FLAGS += -fno-section-anchors

# Debian's compiler, since the library is Debian's.
RUSTC := /usr/bin/rustc --target aarch64-unknown-linux-gnu --sysroot $(DEBIAN)/usr \
	-C linker=$(TRIPLET)-gcc

$(VM)/debian.img: $(FULL)/make-root $(FULL)/init $(DEBIAN)/shlibs
	$(call say,DISK)
	$(Q)$< $(DEBIAN) $@

$(VM)/overlay-%.ko: private KERNEL_SOURCE = 'linux-image-$*[.].*[0-9]-cloud-arm64'
$(VM)/overlay-%.ko:
	$(call say,KERNEL)
	$(Q)ARCHITECTURE=$(CROSS) mk/packages/unpack $(KERNEL_SOURCE) '*/overlay.ko*' | xz -dcf >$@

$(VM)/full-%.img: $(FULL)/pack $(BUILD)/utally $(FULL_TESTS) $(FULL_FIXTURES) $(BUILD)/demo/shop \
		$(VM)/overlay-%.ko always
	$(call say,DISK)
	$(Q)$< $@ $(BUILD)/utally "$(FULL_TESTS)" "$(FULL_FIXTURES)" \
		"demo packaging tests/fixtures $(FULL)/left-out" $(filter %.ko,$^)

$(VM)/full-%.tap: $(QEMU) $(VM)/vmlinuz-% $(VM)/debian.img $(VM)/full-%.img
	$(Q)$(FULL)/boot $^ $@

full-guests: $(FULL_KERNELS:%=$(VM)/full-%.tap)
	$(Q)tests/summarize $^

endif
