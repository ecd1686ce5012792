// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "agent/collect/kineto_message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kineto_message message;

	/* A datagram says how long it is, so no part of a good one is good too. */
	if (kineto_message_parse(data, size, &message) &&
	    (message.pid <= 0 || kineto_message_parse(data, size - 1, &message)))
		abort();
	return 0;
}
