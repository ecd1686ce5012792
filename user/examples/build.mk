# SPDX-License-Identifier: MIT
USER_TARGETS += $(O)/bin/asicmon-load

$(O)/bin/asicmon-load: $(call objects,user/examples/load.c user/examples/load_jobs.c)
	$(call link)

# These use the shared library, as a program from elsewhere would.
EXAMPLE_NEEDS := $(call objects,user/examples/sim_tile.c) $(O)/lib/libasicmon.so $(LIBATRACE)
EXAMPLE_LIBS := -L$(O)/lib -lasicmon -latrace -Xlinker -rpath='$$ORIGIN/../lib'

$(O)/obj/user/examples/sim_tile.o: USER_CPPFLAGS += -Iuser/atrace/runtime

USER_TARGETS += $(O)/bin/asicmon-infer

$(O)/bin/asicmon-infer: $(call objects,user/examples/infer.c) $(EXAMPLE_NEEDS)
	$(call link,$(EXAMPLE_LIBS))

ifeq ($(shell $(PKG_CONFIG) --exists ompi-c && echo yes),yes)
USER_TARGETS += $(O)/bin/asicmon-train
endif

$(O)/obj/user/examples/train.o: USER_CPPFLAGS += $(call pkg-cflags,ompi-c)

$(O)/bin/asicmon-train: $(call objects,user/examples/train.c) $(EXAMPLE_NEEDS)
	$(call link,$(EXAMPLE_LIBS) $(call pkg-libs,ompi-c))

USER_TARGETS += $(O)/bin/asicmon-balance

$(O)/obj/user/examples/balance_netlink.o: USER_CPPFLAGS += $(call pkg-cflags,libnl-genl-3.0)

$(O)/bin/asicmon-balance: $(call objects,user/examples/balance*.c) $(O)/lib/libasicmon.so \
	$(LIBATRACE)
	$(call link,$(EXAMPLE_LIBS) $(call pkg-libs,libnl-genl-3.0) -lm)
