# SPDX-License-Identifier: MIT
ATRACE_LIBS += $(call pkg-libs,libdw libelf) -l:libstdc++.so.6
