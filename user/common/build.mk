# SPDX-License-Identifier: MIT
$(LIBCOMMON): $(call objects,user/common/*.c)
	$(archive)
