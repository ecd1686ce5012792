// SPDX-License-Identifier: MIT
#include "agent/listener.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "common/parse.h"

/* Copies the address to @host, without brackets. Returns the port, or NULL if malformed. */
static const char *split_address(const char *address, char host[NI_MAXHOST])
{
	const char *colon = strrchr(address, ':');
	size_t length = colon ? colon - address : 0;
	int64_t port;

	if (!length || parse_integer(colon + 1, 0, UINT16_MAX, &port))
		return NULL;
	if (address[0] == '[' && colon[-1] == ']') {
		address++;
		length -= 2;
	} else if (strcspn(address, ":[]") < length) {
		return NULL;
	}
	if (!length || length >= NI_MAXHOST)
		return NULL;

	memcpy(host, address, length);
	host[length] = '\0';
	return colon + 1;
}

static int listen_on(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int on = 1;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, SOMAXCONN)) {
		int err = -errno;

		close(fd);
		return err;
	}
	return fd;
}

int listener_open(const char *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char host[NI_MAXHOST];
	const char *port = split_address(address, host);
	struct addrinfo *found;
	int err, fd;

	if (!port) {
		log_error(
			"cannot listen on '%s': expected ADDR:PORT, such as 127.0.0.1:8000 or [::1]:8000",
			address);
		return -EINVAL;
	}
	err = getaddrinfo(host, port, &hints, &found);
	if (err) {
		log_error("cannot listen on %s: %s", address, gai_strerror(err));
		return -EADDRNOTAVAIL;
	}

	fd = listen_on(found);
	/* A name may lead first to a protocol that this host has turned off. */
	for (const struct addrinfo *next = found->ai_next;
	     next && (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL); next = next->ai_next)
		fd = listen_on(next);
	freeaddrinfo(found);
	if (fd < 0)
		log_error("cannot listen on %s: %s", address, strerror(-fd));
	return fd;
}

bool listener_on_loopback(int fd)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { 0 } };
	socklen_t size = sizeof(address);

	if (getsockname(fd, &address.any, &size))
		return false;
	if (address.any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
	return ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

void listener_announce(int fd)
{
	struct sockaddr_storage address = { 0 };
	char host[NI_MAXHOST], port[NI_MAXSERV];
	socklen_t size = sizeof(address);

	if (getsockname(fd, (struct sockaddr *)&address, &size) ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		return;
	if (address.ss_family == AF_INET6)
		log_info("listening on [%s]:%s", host, port);
	else
		log_info("listening on %s:%s", host, port);
}
