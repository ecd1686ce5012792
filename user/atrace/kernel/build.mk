# SPDX-License-Identifier: MIT
ATRACE_OBJECTS += $(call objects,user/atrace/kernel/*.c)
ATRACE_LIBS += $(call pkg-libs,libbpf libnl-genl-3.0)

$(O)/obj/user/atrace/kernel/probes.o: $(O)/gen/probes.skel.h

$(O)/bin/atrace: $(LIBASICMON)
