# SPDX-License-Identifier: MIT
# Each test_*.c is one cmocka program. Other C files here are linked into all of them.

UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out $(O)/obj/tests/unit/test_%,$(call objects,tests/unit/*.c))
UNIT_PACKAGES := cmocka libnl-genl-3.0 libudev jansson inih sqlite3 zlib libzstd nettle
TEST_TARGETS += $(UNIT_TESTS)

$(O)/obj/tests/unit/%.o: USER_CPPFLAGS += $(call pkg-cflags,$(UNIT_PACKAGES))

$(UNIT_TESTS): $(O)/%: $(O)/obj/%.o $(UNIT_HELPERS) \
		$(LIBCOLLECT) $(LIBATRACE_CORE) $(LIBAGENT) $(LIBPOLICY) \
		$(LIBSAMPLER) $(LIBASIMOV) $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(call pkg-libs,$(UNIT_PACKAGES)) -lm)
