# SPDX-License-Identifier: MIT
# A hook is built if the headers that it needs are here; most need none.
HOOKS := user/atrace/hooks
HOOK_RULES = $(addprefix $(O)/obj/,$(HOOKS)/$(1) injected/$(HOOKS)/$(1))
hook = $(eval $(call injected,$(1),$(addprefix $(HOOKS)/,$(2) hook.c),$(3)))

$(call HOOK_RULES,%.o): USER_CFLAGS += -fvisibility=hidden -Wno-missing-prototypes

$(call hook,locks,locks.c)
$(call hook,mpi,mpi/*.c)
$(call hook,kokkos,kokkos.c ranges.c)
$(call hook,roctx,roctx.c ranges.c)
$(call hook,nvtx,nvtx.c ranges.c)
$(call hook,rocm,rocm.c)
$(call hook,cuda,cuda.c)

# With CUDA_INCLUDE=DIR, NVIDIA's headers take the place of our own declarations.
ifdef CUDA_INCLUDE
$(call HOOK_RULES,cuda.o) $(call HOOK_RULES,nvtx.o): \
	USER_CPPFLAGS += -DVENDOR_HEADER -isystem $(CUDA_INCLUDE)
endif

OMPT_HEADER ?= $(lastword $(wildcard /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h \
	/usr/lib*/clang/*/include/omp-tools.h /usr/include/omp-tools.h))
ifneq ($(OMPT_HEADER),)
OMPT_CPPFLAGS := -idirafter $(dir $(OMPT_HEADER))
$(call HOOK_RULES,openmp.o): USER_CPPFLAGS += $(OMPT_CPPFLAGS)
$(call hook,openmp,openmp.c)
endif

OPENCL_HEADER ?= $(wildcard /usr/include/CL/cl_layer.h)
ifneq ($(OPENCL_HEADER),)
$(call hook,opencl,opencl/*.c)
endif

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(call hook,symbols,symbols/calls.c,-lgcc_s)
$(O)/lib/asicmon/libatrace-symbols.so: $(O)/obj/injected/$(HOOKS)/symbols/stubs.o
$(O)/obj/injected/$(HOOKS)/symbols/stubs.o: $(HOOKS)/symbols/stubs.S
	$(compile)
# It uses nothing of libatrace.so, so that is not loaded a second time.
$(eval $(call injected,symbols-audit,$(HOOKS)/symbols/audit.c))
endif
