# utally attached to a bundled workload.

$(BUILD)/demo/shop: $(BUILD)/demo/shop.o
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ -lsqlite3 -o $@

.PHONY: demo
demo: $(BUILD)/utally $(BUILD)/demo/shop ## attach to a bundled SQLite workload
	$(Q)demo/run $^

$(BUILD)/tests/e2e-project: | $(BUILD)/demo/shop
