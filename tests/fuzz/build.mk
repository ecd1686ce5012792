# SPDX-License-Identifier: MIT
# Each fuzz_NAME.c is a libFuzzer target. It starts from the files in data/NAME/, and from what
# earlier runs found in $(O)/fuzz/corpus/NAME/. Give it what it links as prerequisites below.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/fuzz_*.c))
TRACE_FUZZERS := $(addprefix $(O)/tests/fuzz/fuzz_,chrome rocprof compressed onnx recording)

$(TRACE_FUZZERS): $(call objects,tests/fuzz/trace_check.c tests/unit/trace_dump.c) \
	$(LIBATRACE_CORE) $(LIBCOMMON)
$(TRACE_FUZZERS): FUZZ_LIBS = $(LIBATRACE_CORE_LIBS) $(call pkg-libs,jansson)

$(O)/tests/fuzz/fuzz_asimov: $(ASIMOV_COMPILER) $(LIBASIMOV) $(LIBASICMON)
$(O)/tests/fuzz/fuzz_asimov: FUZZ_LIBS = -lm

$(O)/tests/fuzz/fuzz_settings: $(LIBPOLICY) $(LIBCOMMON)
$(O)/tests/fuzz/fuzz_settings: FUZZ_LIBS = $(call pkg-libs,inih) -lm

$(O)/tests/fuzz/fuzz_sysfs: $(LIBASIMOV) $(LIBCOMMON) $(LIBASICMON) | $(O)/tests/fuzz/fuzz_sysfs.so
$(O)/tests/fuzz/fuzz_sysfs: FUZZ_LIBS = -lm
$(O)/tests/fuzz/fuzz_sysfs.so: tests/fuzz/sysfs.asimov $(NATIVE)/bin/asimov
	$(build-spec)

$(O)/tests/fuzz/fuzz_slurm_grant: $(call objects,user/slurm/grant.c)
$(O)/tests/fuzz/fuzz_cgroup: $(LIBCOMMON)

instrument-objects = $(patsubst %,$(O)/obj/user/atrace/instrument/%.o,$(1))
$(O)/tests/fuzz/fuzz_calls: $(call instrument-objects,calls pairing tallies) $(LIBATRACE_CORE) \
	$(LIBCOMMON)
$(O)/tests/fuzz/fuzz_calls: FUZZ_LIBS = -lm
$(O)/tests/fuzz/fuzz_elf: $(call instrument-objects,binary frames decode survey body room loops \
	plan trampoline) $(LIBATRACE_CORE) $(LIBCOMMON) | $(O)/corpus/elf/flow
$(O)/tests/fuzz/fuzz_elf: FUZZ_LIBS = $(INSTRUMENT_LIBS)
# Its seeds are programs, which do not belong in the repository.
$(O)/corpus/elf/flow: $(wildcard tests/cli/instrumented/*)
	$(call announce,CC)
	$(Q)cd tests/cli/instrumented && small="-O2 -Wl,-z,noseparate-code,-z,norelro" && \
		gcc $$small -o $(abspath $(@D))/awkward awkward.c awkward.S && \
		g++ $$small -s -o $(abspath $(@D))/unwinding unwinding.cc && \
		gcc $$small -s -fno-pie -no-pie -o $(abspath $@) flow.c

COLLECT_FUZZERS := $(addprefix $(O)/tests/fuzz/fuzz_,hostlist manifest)
$(COLLECT_FUZZERS): $(call objects,$(addprefix user/atrace/collect/,hostlist.c manifest.c problem.c)) \
	$(LIBCOMMON)
$(COLLECT_FUZZERS): FUZZ_LIBS = $(call pkg-libs,jansson)
$(O)/tests/fuzz/fuzz_kineto: $(call objects,user/agent/collect/kineto_message.c)

$(FUZZERS): $(O)/%: $(O)/obj/%.o
	$(call link,-fsanitize=fuzzer $(FUZZ_LIBS))

.PHONY: fuzz
fuzz:
	@scripts/deps user fuzz
	$(Q)$(MAKE) $(PARALLEL) O=$(O)/fuzz CC=clang WERROR= SANITIZE=fuzzer-no-link,address,undefined \
		$(FUZZ:%=$(O)/fuzz/tests/fuzz/fuzz_%)
	$(Q)for name in $(FUZZ); do \
		echo "  FUZZ    $$name"; \
		mkdir -p $(O)/fuzz/corpus/$$name; \
		$(O)/fuzz/tests/fuzz/fuzz_$$name -max_total_time=$(FUZZ_SECONDS) -timeout=25 \
			-artifact_prefix=$(O)/fuzz/$$name- $(O)/fuzz/corpus/$$name \
			$$(ls -d tests/fuzz/data/$$name 2>/dev/null) 2>$(O)/fuzz/$$name.log || \
			{ tail -n 60 $(O)/fuzz/$$name.log; exit 1; }; \
		tail -n 1 $(O)/fuzz/$$name.log; \
	done
