# utally attached to a bundled workload.

$(BUILD)/demo/shop: $(BUILD)/demo/shop.o
	$(call link_program,-lsqlite3)

.PHONY: demo
demo: $(BUILD)/utally $(BUILD)/demo/shop ## attach to a bundled SQLite workload
	$(Q)demo/run $^

$(BUILD)/tests/e2e-project: | $(BUILD)/demo/shop
