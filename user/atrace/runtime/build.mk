# SPDX-License-Identifier: MIT
LIBATRACE_OBJECTS := $(call injected-objects,user/atrace/runtime/*.c \
	$(addprefix user/atrace/wire/,codec.c labels.c traceparent.c))
LIBATRACE_FLAGS := -shared -Wl,-soname,libatrace.so.1,--no-undefined-version,-z,nodelete \
	-Wl,-Bsymbolic-functions,--version-script,user/atrace/runtime/libatrace.map

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(O)/obj/injected/user/atrace/runtime/ring.o: USER_CFLAGS += -mgeneral-regs-only
endif

$(O)/lib/libatrace.so.1: private SANITIZE_FLAGS :=
$(O)/lib/libatrace.so.1: $(LIBATRACE_OBJECTS) user/atrace/runtime/libatrace.map
	$(call link,$(LIBATRACE_FLAGS))

$(LIBATRACE): $(O)/lib/libatrace.so.1
	$(Q)ln -sf $(<F) $@

$(O)/include/atrace.h: user/atrace/runtime/atrace.h
	$(Q)install -D -m 644 $< $@

$(O)/lib/pkgconfig/libatrace.pc: user/atrace/runtime/libatrace.pc.in Makefile
	$(call announce,GEN)
	$(Q)sed -e 's|@LIBDIR@|$${pcfiledir}/..|' -e 's|@INCLUDEDIR@|$${pcfiledir}/../../include|' \
		-e 's|@VERSION@|$(VERSION)|' $< >$@

USER_TARGETS += $(LIBATRACE) $(O)/include/atrace.h $(O)/lib/pkgconfig/libatrace.pc

# Tests build these themselves, as a user would; this is for lint.
$(O)/obj/tests/cli/recorded/%.o: USER_CPPFLAGS += -Iuser/atrace/runtime
