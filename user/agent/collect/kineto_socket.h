/* SPDX-License-Identifier: MIT */
/* Where libkineto looks for its daemon: an abstract name, or a file in a folder. */
#ifndef AGENT_COLLECT_KINETO_SOCKET_H
#define AGENT_COLLECT_KINETO_SOCKET_H

#include <sys/socket.h>
#include <sys/un.h>

#include "kineto_message.h"

struct kineto_datagram {
	struct kineto_message message;
	struct ucred sender; /* from the kernel */
	bool awaited; /* the sender is still there to take a reply */
	struct sockaddr_un address;
	socklen_t address_size;
};

/* @folder is NULL for the abstract name. Returns a socket or -errno. */
int kineto_socket_open(const char *folder);
void kineto_socket_close(int fd, const char *folder);
/* False unless a well-formed datagram was waiting whose pid is really its sender's. */
bool kineto_socket_receive(int fd, struct kineto_datagram *datagram);
/* How much of our send buffer is held by replies that nobody has taken. */
int kineto_socket_unread(int fd);
bool kineto_socket_reply(int fd, const char *folder, const struct kineto_datagram *datagram,
			 const void *payload, size_t size);

#endif
