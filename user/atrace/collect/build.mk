# SPDX-License-Identifier: MIT
LIBCOLLECT := $(O)/obj/libcollect.a
COLLECT_PROGRAMS := $(addprefix $(O)/libexec/asicmon/atrace-,capture upload collect)

$(LIBCOLLECT): $(call objects,user/atrace/collect/*.c user/atrace/collect/store/*.c) \
		$(O)/obj/user/atrace/model/memory.o
	$(archive)

$(O)/libexec/asicmon/atrace-capture: $(call objects,user/atrace/collect/capture/*.c) \
		$(O)/obj/user/atrace/record/family.o $(LIBCOLLECT) $(LIBCOMMON)
	$(call link,$(call pkg-libs,jansson nettle libzstd))

$(O)/libexec/asicmon/atrace-upload: $(call objects,user/atrace/collect/upload/*.c) \
		$(LIBCOLLECT) $(LIBCOMMON)
	$(call link,$(call pkg-libs,jansson nettle libcurl inih))

$(O)/libexec/asicmon/atrace-collect: $(call objects,user/atrace/collect/client/*.c \
		user/atrace/study.c user/atrace/report/*.c) $(O)/obj/user/atrace/report/assets.o \
		$(LIBCOLLECT) $(LIBATRACE_CORE) $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(LIBATRACE_CORE_LIBS) $(call pkg-libs,jansson nettle libcurl inih))

USER_TARGETS += $(COLLECT_PROGRAMS)
