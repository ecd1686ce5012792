# SPDX-License-Identifier: MIT
# Programs for test_record.py to record.
TEST_TARGETS += $(O)/tests/guest/tile_jobs $(O)/tests/guest/fences

$(O)/obj/tests/guest/programs/%.o: USER_CPPFLAGS += -Iuser/atrace/runtime

$(O)/tests/guest/tile_jobs: $(O)/obj/tests/guest/programs/tile_jobs.o $(EXAMPLE_NEEDS)
	$(call link,-L$(O)/lib -lasicmon -latrace -Xlinker -rpath='$$ORIGIN/../../lib')

$(O)/tests/guest/fences: $(O)/obj/tests/guest/programs/fences.o
	$(call link)
