# SPDX-License-Identifier: MIT
$(LIBSAMPLER): $(call objects,user/sampler/*.c)
	$(archive)

$(O)/libexec/asicmon/asicmon-worker: $(call objects,user/sampler/worker/*.c) \
		$(LIBSAMPLER) $(LIBASIMOV) $(LIBCOMMON) $(LIBASICMON)
	$(call link,$(LIBASICMON_LIBS) -ldl -lm)

USER_TARGETS += $(O)/libexec/asicmon/asicmon-worker
