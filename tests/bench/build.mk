# SPDX-License-Identifier: MIT
# Each bench_*.py is one benchmark; `make bench BENCH=read` runs only that one.
# Each C file is a program that some benchmark runs.

BENCH ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
BENCH_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/bench/*.c))

$(BENCH_PROGRAMS): $(O)/%: $(O)/obj/%.o $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(call pkg-libs,libnl-genl-3.0) -lm $(BENCH_LIBS))

$(O)/tests/bench/record_work: $(LIBATRACE)
$(O)/tests/bench/record_work: private BENCH_LIBS = -L$(O)/lib -latrace -Wl,-rpath,'$$ORIGIN/../../lib'

$(O)/tests/bench/simdjson_parse: tests/bench/simdjson_parse.cc
	$(call announce,CXX)
	$(Q)$(CXX) -O2 -o $@ $< -lsimdjson

BENCH_PROGRAMS += $(if $(filter trace,$(BENCH)),$(O)/tests/bench/simdjson_parse)

.PHONY: bench
bench:
	@scripts/deps user bench
	$(Q)$(MAKE) user $(BENCH_PROGRAMS)
	$(Q)status=0; for name in $(BENCH); do \
		ASICMON_BUILD=$(abspath $(O)) PATH=$(abspath $(O))/bin:"$$PATH" PYTHONPATH=tests \
			/usr/bin/python3 -B tests/bench/bench_$$name.py || status=1; \
	done; exit $$status
