# Fixtures for the tests of the command line and of the examples in the manual.

$(call fixture_variant,cli/crowded.so,cli/crowded.S,$(CC) -shared -nostdlib -g0)
$(call test_needs,e2e-cli,cli/listed cli/crowded.so cli/server worker)

$(FIXTURES)/cli/server: FIXTURE_LIBS += -lsqlite3
$(call test_needs,e2e-examples,cli/server cli/Idle.jar)
