# SPDX-License-Identifier: MIT
USER_TARGETS += $(O)/libexec/asicmon/slurm-health

$(O)/libexec/asicmon/slurm-health: user/slurm/health-check
	$(call announce,GEN)
	$(Q)install -m 755 $< $@

# The plugin is built if Slurm's headers are there. For a Slurm elsewhere, set CPPFLAGS=-IDIR.
SPANK_PLUGIN := $(O)/lib/asicmon/spank_asicmon.so
ifeq ($(shell $(CC) $(CPPFLAGS) -E -include slurm/spank.h -x c /dev/null >/dev/null 2>&1 && echo yes),yes)
USER_TARGETS += $(SPANK_PLUGIN)
endif

# Slurm's functions come from the program that loads the plugin.
$(SPANK_PLUGIN): $(call objects,user/slurm/*.c) $(O)/lib/libasicmon.so user/slurm/plugin.map
	$(call link,-shared -Xlinker --version-script=user/slurm/plugin.map \
		-L$(O)/lib -lasicmon -Xlinker -rpath='$$ORIGIN/..')
