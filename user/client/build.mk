# SPDX-License-Identifier: MIT
$(LIBCLIENT): $(call objects,user/client/*.c)
	$(archive)
