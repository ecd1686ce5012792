# SPDX-License-Identifier: MIT
$(O)/tests/specs/libvendor.so: $(O)/obj/tests/specs/vendor_library.o
	$(call link,-shared -Xlinker -soname=libvendor.so)

TEST_TARGETS += $(O)/tests/specs/libvendor.so
TEST_TARGETS += $(patsubst %.asimov,$(O)/%.so,$(wildcard tests/specs/*/*.asimov))
