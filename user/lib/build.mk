# SPDX-License-Identifier: MIT
LIBASICMON_OBJECTS := $(call objects,user/lib/*.c)
LIBASICMON_LIBS = $(call pkg-libs,libnl-genl-3.0)
LIBASICMON_SONAME := libasicmon.so.1
LIBASICMON_FLAGS := -shared -Wl,-soname,$(LIBASICMON_SONAME),--no-undefined-version \
	-Wl,--version-script,user/lib/libasicmon.map

$(LIBASICMON_OBJECTS): USER_CPPFLAGS += $(call pkg-cflags,libnl-genl-3.0)

$(LIBASICMON): $(LIBASICMON_OBJECTS)
	$(archive)

$(O)/lib/$(LIBASICMON_SONAME): $(LIBASICMON_OBJECTS) user/lib/libasicmon.map
	$(call link,$(LIBASICMON_FLAGS) $(LIBASICMON_LIBS))

$(O)/lib/libasicmon.so: $(O)/lib/$(LIBASICMON_SONAME)
	$(Q)ln -sf $(<F) $@

# With these a program builds against the library where it is.
$(O)/include/asicmon.h: user/lib/asicmon.h $(wildcard kmod/include/uapi/linux/*.h)
	$(Q)install -D -m 644 -t $(@D)/linux $(filter kmod/%,$^)
	$(Q)install -m 644 $< $@

$(O)/lib/pkgconfig/libasicmon.pc: user/lib/libasicmon.pc.in Makefile
	$(call announce,GEN)
	$(Q)sed -e 's|@LIBDIR@|$${pcfiledir}/..|' -e 's|@INCLUDEDIR@|$${pcfiledir}/../../include|' \
		-e 's|@VERSION@|$(VERSION)|' $< >$@

USER_TARGETS += $(O)/lib/libasicmon.so $(O)/include/asicmon.h $(O)/lib/pkgconfig/libasicmon.pc
