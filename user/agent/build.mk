# SPDX-License-Identifier: MIT
AGENT_PACKAGES := libmicrohttpd gnutls libudev jansson inih sqlite3
AGENT_MAIN := $(O)/obj/user/agent/main.o

$(LIBAGENT): $(filter-out $(AGENT_MAIN),$(call objects,user/agent/*.c user/agent/*/*.c))
	$(archive)

$(O)/bin/asicmond: $(AGENT_MAIN) $(LIBAGENT) $(LIBPOLICY) $(LIBSAMPLER) $(LIBCLIENT) $(LIBASIMOV) $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(call pkg-libs,$(AGENT_PACKAGES)) $(LIBASICMON_LIBS) -lm)

USER_TARGETS += $(O)/bin/asicmond
