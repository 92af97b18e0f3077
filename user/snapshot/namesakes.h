/*
 * Functions that share a name have the labels `module` and `symbol`. Views of a profile treat a
 * label as something that holds methods, as a thread does, so there these two belong in the name.
 */
#pragma once

#include "snapshot/snapshot.h"

/* With such methods named "libz.so.1:init" or "parse(int)". It must not outlive `snapshot`. */
struct snapshot *snapshot_name_namesakes(const struct snapshot *snapshot);
