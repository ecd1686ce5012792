// SPDX-License-Identifier: MIT
#include "common/streams.h"

#include <fcntl.h>
#include <unistd.h>

void streams_reserve(void)
{
	int fd;

	do {
		fd = open("/", O_PATH);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}
