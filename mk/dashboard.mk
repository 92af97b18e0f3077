# The dashboard's picture, and what its tests run.

.PHONY: picture
picture: $(BUILD)/utally $(BUILD)/demo/shop ## redraw docs/dashboard.svg from a run of the demo
	$(Q)python3 -B demo/picture.py docs/dashboard.svg demo/run $^

$(call test_needs,e2e-top,worker bench/Churn.jar)
$(BUILD)/tests/e2e-top: | $(BUILD)/demo/shop
