# Builds build/utally. `make V=1` prints each command.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g

PACKAGES := libbpf libelf libdw yaml-0.1 json-c libevent_core libevent_extra libprotobuf-c zlib \
	liblzma ncursesw
WARNINGS := -Wall -Wextra -Wconversion -Werror
ALL_CPPFLAGS := -D_GNU_SOURCE -Iuser -Iinclude -isystem $(BUILD)/gen $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
LIBS := -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lZydis -liberty -lm
BPF_CFLAGS := -std=gnu11 -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Iinclude -Ivmlinux

Q := $(if $(filter 1,$(V)),,@)
say = $(Q)mkdir -p $(@D)$(if $(Q),; printf '  %-6s %s\n' $(1) $@)

SOURCES := $(wildcard user/*/*.c user/*/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
ARCHIVE := $(BUILD)/libutally.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/utally

$(BUILD)/%.o: %.c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c $< -o $@

$(ARCHIVE): $(OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/utally: $(BUILD)/user/main.o $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bpf/utally.bpf.o: bpf/utally.bpf.c
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/utally.skel.h: $(BUILD)/bpf/utally.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name utally_bpf > $@

$(BUILD)/user/probe/kernel.o: $(BUILD)/gen/utally.skel.h

# One test program for each folder of tests/unit: build/tests/unit-spec, build/tests/unit-plan, ...
.SECONDEXPANSION:
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
$(BUILD)/tests/unit-%: $$(call objects_of,tests/unit/$$*/*.c) $(ARCHIVE)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcriterion -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
