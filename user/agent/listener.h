/* SPDX-License-Identifier: MIT */
/* The agent's TCP socket. */
#ifndef AGENT_LISTENER_H
#define AGENT_LISTENER_H

#include <stdbool.h>

/*
 * @address is "ADDR:PORT", with an IPv6 address in brackets; port 0 picks a free one.
 * Returns the socket, or says why not and returns -errno: -EINVAL if @address is malformed.
 */
int listener_open(const char *address);
bool listener_on_loopback(int fd);
void listener_announce(int fd);

#endif
