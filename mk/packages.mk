# Debian packages. A goal with a list of its name in mk/packages/ first installs that list and
# build.txt. This happens while make reads this file, so that pkg-config finds them afterwards.

PACKAGE_LISTS := $(filter-out build,$(basename $(notdir $(wildcard $(MAKECMDGOALS:%=mk/packages/%.txt)))))
DRY_RUN := $(findstring n,$(filter-out -%,$(firstword $(MAKEFLAGS))))

ifneq ($(PACKAGE_LISTS),)
ifeq ($(DRY_RUN),)
$(shell mk/packages/manage install build $(PACKAGE_LISTS) >&2)
ifneq ($(.SHELLSTATUS),0)
$(error the packages above could not be installed)
endif
endif
endif
