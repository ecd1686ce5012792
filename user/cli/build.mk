# SPDX-License-Identifier: MIT
USER_TARGETS += $(O)/bin/asicmon

$(O)/bin/asicmon: $(call objects,user/cli/*.c) $(LIBPOLICY) $(LIBSAMPLER) $(LIBCLIENT) $(LIBASIMOV) $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(call pkg-libs,jansson inih ncursesw) $(LIBASICMON_LIBS) -lm)
