# Fixtures for the tests of the command line.

$(call fixture_variant,cli/crowded.so,cli/crowded.S,$(CC) -shared -nostdlib -g0)
$(call test_needs,e2e-cli,cli/listed cli/crowded.so)
