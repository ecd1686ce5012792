# SPDX-License-Identifier: MIT
# Programs that the tests of the hooks build and record. These rules are for lint.
$(O)/obj/tests/hooked/%.o: USER_CFLAGS += -Wno-missing-prototypes
$(O)/obj/tests/hooked/mpi.o: USER_CPPFLAGS += $(call pkg-cflags,ompi-c)
$(O)/obj/tests/hooked/openmp.o: USER_CPPFLAGS += -fopenmp $(OMPT_CPPFLAGS)
