# The packs that are built into the executable, and the fixtures that test them.

PACKS := $(sort $(wildcard user/packs/*.yaml))

# The folder changes whenever a pack is added or removed.
$(BUILD)/gen/pack_list.h: user/packs
	$(call say,GEN)
	$(Q)printf 'PACK(%s)\n' $(basename $(notdir $(PACKS))) > $@

$(BUILD)/user/spec/packs.o: $(BUILD)/gen/pack_list.h $(PACKS)
GENERATED += $(BUILD)/gen/pack_list.h
