# The code that protobuf-c generates for pprof, and the fixtures of the tests of exporters.

PPROF := $(BUILD)/gen/pprof.pb-c
OBJECTS += $(PPROF).o
GENERATED += $(PPROF).h

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: user/backend/stacks/%.proto | toolchain
	$(call say,PROTO)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c $< -o $@

$(BUILD)/user/backend/stacks/pprof.o: $(PPROF).h
