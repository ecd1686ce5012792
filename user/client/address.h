/* SPDX-License-Identifier: MIT */
#ifndef CLIENT_ADDRESS_H
#define CLIENT_ADDRESS_H

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define AGENT_SOCKET_NAME "api.sock"

/*
 * A socket's path is limited to 107 bytes, and @run_dir is not. So the address
 * leads through the returned descriptor, and is good while that stays open.
 */
static inline int agent_address(const char *run_dir, struct sockaddr_un *address)
{
	int folder = open(run_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (folder < 0)
		return -errno;
	snprintf(address->sun_path, sizeof(address->sun_path),
		 "/proc/self/fd/%d/" AGENT_SOCKET_NAME, folder);
	return folder;
}

#endif
