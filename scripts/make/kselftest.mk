# SPDX-License-Identifier: MIT
# Each C file in tests/kselftest is one program; all of them share lib/.

KSELFTESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/kselftest/*.c))
KSELFTEST_CPPFLAGS = -isystem $(O)/kselftest-harness $(call pkg-cflags,libnl-genl-3.0)

$(O)/kselftest-harness:
	@mkdir -p $(@D)
	$(Q)harness=$$(scripts/kernel-cache harness) && ln -sfn "$$harness" $@

# The harness's macros declare variables that shadow each other and parameters that go unused.
$(O)/obj/tests/kselftest/%.o: USER_CFLAGS += -Wno-shadow -Wno-unused-parameter -Wno-sign-compare
$(O)/obj/tests/kselftest/%.o: USER_CPPFLAGS += $(KSELFTEST_CPPFLAGS)
$(call objects,tests/kselftest/*.c tests/kselftest/lib/*.c): | $(O)/kselftest-harness

$(KSELFTESTS): $(O)/%: $(O)/obj/%.o $(call objects,tests/kselftest/lib/*.c)
	$(call link,$(call pkg-libs,libnl-genl-3.0) -lm)

.PHONY: kselftests
kselftests: $(KSELFTESTS)
