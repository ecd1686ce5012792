# SPDX-License-Identifier: MIT
# The kernel modules, built for Debian's kernels from the cache or for KDIR.

KERNELS := 6.1 6.12
# The debug kernel takes minutes to build, so only modules-debug asks for it.
CACHED_KERNELS := $(KERNELS) debug 5.10 newest
# Another release's kernel needs that release's compiler.
$(O)/kmod/5.10/built $(O)/emulation/5.10/stale_int3.ko: IN_ROOT := scripts/root debian-11 --
$(O)/kmod/newest/built $(O)/emulation/newest/stale_int3.ko: IN_ROOT := scripts/root debian-13 --
KMOD_FILES := $(shell find kmod -type f \( -name '*.[ch]' -o -name Kbuild -o -name Makefile \))
KMOD_CONFIG := $(foreach name,$(sort $(filter CONFIG_ASICMON%,$(.VARIABLES))),$(name)=$($(name)))

# Module BTF needs pahole and the kernel's own vmlinux, and nothing of ours uses it.
KBUILD_FLAGS := W=1 KCFLAGS='$(WERROR) $(KCFLAGS)' CONFIG_DEBUG_INFO_BTF_MODULES= $(KMOD_CONFIG)

# $(call kbuild,FOLDER,ARGUMENTS): O means something else to kbuild, so pass on no variables.
kbuild = $(IN_ROOT) env -u O MAKEFLAGS="$${MAKEFLAGS%% -- *}" $(MAKE) $(if $(V),V=1,-s) \
	-C "$$(head -n1 $(1)/inputs)" M=$(abspath $(1)) $(KBUILD_FLAGS) $(2)

# Changes only when the kernel, the options or the list of sources does.
.PRECIOUS: $(O)/kmod/%/inputs
$(O)/kmod/%/inputs: FORCE
	@mkdir -p $(@D)
	@$(if $(filter $*,$(CACHED_KERNELS)),scripts/kernel-cache $* headers,realpath -e '$(KDIR)') >$@.new
	@echo $(KMOD_CONFIG) $(WERROR) $(KCFLAGS) $(abspath $(sort $(KMOD_FILES))) >>$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# Before 6.13 kbuild writes beside the sources, so give it a tree of links to them.
.PRECIOUS: $(O)/kmod/%/built
$(O)/kmod/%/built: $(O)/kmod/%/inputs $(KMOD_FILES)
	@printf '  %-7s %s\n' KBUILD $(@D)
	$(Q)find $(@D) \( -type l -o -name '*.ko' \) -delete
	$(Q)cd kmod && for file in $(KMOD_FILES:kmod/%=%); do \
		mkdir -p "$(abspath $(@D))/$$(dirname $$file)" && \
		ln -s "$$PWD/$$file" "$(abspath $(@D))/$$file" || exit; done
	+$(Q)$(call kbuild,$(@D),modules)
	@touch $@

# The guest's own module, which is no part of the product.
$(O)/emulation/%/stale_int3.ko: $(O)/kmod/%/inputs tests/emulation/Kbuild tests/emulation/stale_int3.c
	$(call announce,KBUILD)
	$(Q)cp $^ $(@D)
	+$(Q)$(call kbuild,$(@D),modules)

.PHONY: modules $(CACHED_KERNELS:%=modules-%) FORCE
$(CACHED_KERNELS:%=modules-%): modules-%: $(O)/kmod/%/built $(O)/emulation/%/stale_int3.ko

ifdef KDIR
modules: $(O)/kmod/custom/built
else
modules: $(KERNELS:%=modules-%)
endif
