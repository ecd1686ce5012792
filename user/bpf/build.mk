# SPDX-License-Identifier: MIT
CLANG ?= clang
BPFTOOL ?= $(or $(wildcard /usr/sbin/bpftool),bpftool)
BPF_CPPFLAGS = -target bpf -Iuser -Ikmod/include/uapi \
	-DTARGET_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

$(O)/obj/%.bpf.o: %.bpf.c user/bpf/build.mk
	$(call announce,BPF)
	@printf '%s\n' $(BPF_CPPFLAGS) >$(@:.o=.flags)
	$(Q)$(CLANG) $(BPF_CPPFLAGS) -O2 -g -Wall $(WERROR) -MMD -MP -c -o $@ $<

$(O)/gen/%.skel.h: $(O)/obj/user/bpf/%.bpf.o
	$(call announce,GEN)
	$(Q)$(BPFTOOL) gen skeleton $< >$@.new && mv $@.new $@

.SECONDARY: $(call objects,user/bpf/*.bpf.c)

$(O)/obj/user/bpf/gate_install.o: $(O)/gen/gate.skel.h

$(O)/libexec/asicmon/gate-install: $(O)/obj/user/bpf/gate_install.o
	$(call link,$(call pkg-libs,libbpf))

USER_TARGETS += $(O)/libexec/asicmon/gate-install
