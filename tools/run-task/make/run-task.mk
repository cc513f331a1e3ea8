# Makes GNU make run each recipe under run-task. `run-task --make` names this file in MAKEFILES.
#
# SHELL becomes a link to run-task whose path ends in the real shell's. It stays one word with the same base
# name, which .ONESHELL needs.
ifdef RUN_TASK_MAKE_LINKS

# Keeps this file out of the Makefile's sight, and out of the reach of its pattern rules.
$(lastword $(MAKEFILE_LIST)): ;
MAKEFILE_LIST := $(filter-out $(lastword $(MAKEFILE_LIST)),$(MAKEFILE_LIST))

ifndef RUN_TASK_MAKE_TOP
export RUN_TASK_MAKE_TOP := $(CURDIR)
endif

# These are expanded anew for each recipe. One variable could not hold every prerequisite of a large target.
override export RUN_TASK_MAKE_PROGRAM = $(firstword $(MAKE))
override export RUN_TASK_MAKE_TARGET = $@$(if $(word 2,$@),$(eval $(value run-task.note-spaces)))$(run-task.check)
override export RUN_TASK_MAKE_DEPS_1 = $(wordlist 1,400,$^ $|)
override export RUN_TASK_MAKE_DEPS_2 = $(wordlist 401,800,$^ $|)
override export RUN_TASK_MAKE_DEPS_3 = $(wordlist 801,1200,$^ $|)
override export RUN_TASK_MAKE_DEPS_4 = $(wordlist 1201,1600,$^ $|)
override export RUN_TASK_MAKE_DEPS_5 = $(wordlist 1601,2000,$^ $|)

# Lists do not show a space inside a name, so the latest such targets are passed on, with a bar for each space.
run-task.nothing :=
run-task.spaced :=
run-task.note-spaces = run-task.spaced := $(wordlist 1,400,$(subst $(run-task.nothing) ,|,$@) $(run-task.spaced))
override export RUN_TASK_MAKE_SPACED = $(run-task.spaced)

# A target's own SHELL takes the place of ours. One that reads sh's language is given a script to run, which calls us.
run-task.is-ours = $(findstring $(RUN_TASK_MAKE_LINKS),$(SHELL))
run-task.is-sh = $(filter sh ash bash dash ksh zsh,$(notdir $(SHELL)))
run-task.script = $(RUN_TASK_MAKE_LINKS)/own-shell.sh $(SHELL) $(RUN_TASK_MAKE_LINKS)/own-shell-end $(run-task.nothing)
run-task.own-shell = $(if $(run-task.is-ours),,$(if $(run-task.is-sh),$(run-task.script)))
run-task.warning = $(warning run-task: '$@' is not recorded, because it has a SHELL or .SHELLFLAGS of its own; call that shell from the recipe instead)
run-task.check = $(if $@,$(if $(findstring $(RUN_TASK_MAKE_LINKS),$(SHELL) $(.SHELLFLAGS)),,$(run-task.warning)))

run-task.real = $(if $(findstring /,$(firstword $(SHELL))),$(abspath $(firstword $(SHELL))),/.path/$(firstword $(SHELL)))
run-task.link = $(RUN_TASK_MAKE_LINKS)$(run-task.real)

# Under .POSIX, make 4.4 chooses the flags for each line, but only while no one has set them.
run-task.is-posix = $(filter default-ec,$(origin .SHELLFLAGS)$(.SHELLFLAGS))

define run-task.wrap
run-task.shell := $(run-task.link) $(wordlist 2,99,$(SHELL))
run-task.command := mkdir -p '$(dir $(run-task.link))' && ln -sf '$(RUN_TASK_MAKE_LINKS)/bin/sh' '$(run-task.link)'
run-task.flags $(if $(filter simple,$(flavor .SHELLFLAGS)),:= $$(.SHELLFLAGS),= $(value .SHELLFLAGS))
ifeq ($(wildcard $(run-task.link)),)
override SHELL := /bin/sh
$(if $(run-task.is-posix),,override .SHELLFLAGS := -c)
run-task.command := $$(shell $$(run-task.command))
endif
$(if $(run-task.is-posix),,override .SHELLFLAGS = $$(run-task.own-shell)$$(run-task.flags))
override SHELL := $$(strip $$(run-task.shell))
endef

# Make expands GPATH after it has read every makefile, when SHELL is as the Makefile wants it.
run-task.hook = $(if $(findstring $(RUN_TASK_MAKE_LINKS),$(SHELL)),,$(eval $(run-task.wrap)))
GPATH += $(run-task.hook)
# Make expands GNUMAKEFLAGS then too, which serves for a Makefile that has replaced GPATH.
GNUMAKEFLAGS = $(if $(findstring run-task.hook,$(value GPATH)),,$(run-task.hook))
unexport GPATH GNUMAKEFLAGS

endif
