# SPDX-License-Identifier: MIT
# Tests build the stand-in themselves; this is for lint. Its prototypes are in the vendor's header.
$(O)/obj/tests/standin/%.o: USER_CFLAGS += -Wno-missing-prototypes
