# Fixtures for the tests of outputs and recordings.

$(call test_needs,e2e-outputs,worker)
