# SPDX-License-Identifier: MIT
# Instrumentation needs x86-64 and Zydis 4. INSTRUMENT=n leaves it out.
INSTRUMENT_TEST := '\#include <Zydis/Zydis.h>\nchar ok[__x86_64__ + sizeof(&ZydisDecoderDecodeFull)];'
ifndef INSTRUMENT
INSTRUMENT := $(shell printf $(INSTRUMENT_TEST) | \
	$(CC) $(CPPFLAGS) -fsyntax-only -x c - 2>/dev/null && echo y)
endif
INSTRUMENT_STAND_IN := $(call objects,user/atrace/instrument/absent.c)

ifeq ($(INSTRUMENT),y)
INSTRUMENT_OBJECTS := $(filter-out $(INSTRUMENT_STAND_IN),$(call objects,user/atrace/instrument/*.c))
INSTRUMENT_LIBS = -lZydis $(call pkg-libs,libelf libbpf)
ATRACE_OBJECTS += $(INSTRUMENT_OBJECTS)
ATRACE_LIBS += $(INSTRUMENT_LIBS)

$(O)/obj/user/atrace/instrument/uprobes.o: $(O)/gen/calls.skel.h

INJECT := user/atrace/instrument/inject
$(eval $(call injected,probe,$(addprefix $(INJECT)/,area.c forks.c measure.c start.c unwind.c) \
	user/atrace/instrument/message.c,$$(PROBE_FLAGS)))
# See struct listener.
PROBE_FLAGS := -Wl,-z,initfirst,-e,listener
$(O)/lib/asicmon/libatrace-probe.so: $(O)/obj/injected/$(INJECT)/probe.o
$(O)/obj/injected/$(INJECT)/probe.o: $(INJECT)/probe.S
	$(compile)
$(addprefix $(O)/obj/injected/$(INJECT)/,forks.o measure.o): \
	USER_CFLAGS += -mgeneral-regs-only -fno-builtin

$(O)/obj/injected/$(INJECT)/audit.o: USER_CFLAGS += -ffreestanding -fno-stack-protector
$(O)/lib/asicmon/libatrace-loads.so: private SANITIZE_FLAGS :=
$(O)/lib/asicmon/libatrace-loads.so: $(O)/obj/injected/$(INJECT)/audit.o
	$(call link,-shared -nostdlib)
USER_TARGETS += $(O)/lib/asicmon/libatrace-loads.so
else
ATRACE_OBJECTS += $(INSTRUMENT_STAND_IN)
endif
