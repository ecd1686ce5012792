# SPDX-License-Identifier: MIT
$(LIBPOLICY): $(call objects,user/policy/*.c)
	$(archive)

$(O)/obj/user/policy/shipped.o: user/policy/policy.conf
