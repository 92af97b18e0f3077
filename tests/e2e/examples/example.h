/* Runs a line of the manual as it is written, but on the test's own processes, ports and files. */
#pragma once

/* Moves to the test's folder, and puts there the recordings that examples read. */
void example_prepare(void);
/* `yaml` is what a metrics file that the line names should hold, or NULL. */
void example_run(const char *origin, const char *line, const char *yaml);
