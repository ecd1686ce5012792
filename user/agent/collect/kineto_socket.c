// SPDX-License-Identifier: MIT
#include "kineto_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define DAEMON_NAME "dynolog"
#define MAX_DATAGRAM_SIZE 1024
/* A client waits about 90 ms. */
#define REPLY_WITHIN_US 60000

static socklen_t daemon_address(const char *folder, struct sockaddr_un *address)
{
	size_t length;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (folder)
		length = snprintf(address->sun_path, sizeof(address->sun_path), "%s/" DAEMON_NAME,
				  folder);
	else
		length =
			snprintf(address->sun_path, sizeof(address->sun_path), "%c" DAEMON_NAME, 0);
	/* The last NUL is part of an abstract name too. */
	return length < sizeof(address->sun_path) ?
		       offsetof(struct sockaddr_un, sun_path) + length + 1 :
		       0;
}

static void remove_if_dead(const struct sockaddr_un *address, socklen_t size)
{
	int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (probe < 0)
		return;
	if (connect(probe, (const struct sockaddr *)address, size) && errno == ECONNREFUSED)
		unlink(address->sun_path);
	close(probe);
}

int kineto_socket_open(const char *folder)
{
	struct sockaddr_un address;
	socklen_t size = daemon_address(folder, &address);
	int fd, on = 1, err;

	if (!size)
		return -ENAMETOOLONG;
	/* Clients make their own sockets beside ours. */
	if (folder && !mkdir(folder, 0755))
		chmod(folder, 01777);
	if (folder)
		remove_if_dead(&address, size);
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_TIMESTAMP, &on, sizeof(on)) &&
	    !bind(fd, (struct sockaddr *)&address, size) &&
	    (!folder || !fchmodat(AT_FDCWD, address.sun_path, 0666, AT_SYMLINK_NOFOLLOW)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

void kineto_socket_close(int fd, const char *folder)
{
	struct sockaddr_un address;

	if (folder && daemon_address(folder, &address))
		unlink(address.sun_path);
	close(fd);
}

/* What the process calls itself, in the innermost of its namespaces. */
static long innermost_pid(pid_t pid)
{
	char path[32], *line = NULL;
	size_t size = 0;
	long inner = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	if (!status)
		return 0;
	while (!inner && getline(&line, &size, status) > 0) {
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			inner = strtol(strrchr(line, '\t'), NULL, 10);
	}
	free(line);
	fclose(status);
	return inner;
}

static void take_control(struct msghdr *header, struct kineto_datagram *datagram)
{
	struct timeval sent, now, age;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(header); control;
	     control = CMSG_NXTHDR(header, control)) {
		if (control->cmsg_type == SCM_CREDENTIALS)
			memcpy(&datagram->sender, CMSG_DATA(control), sizeof(datagram->sender));
		if (control->cmsg_type != SCM_TIMESTAMP)
			continue;
		memcpy(&sent, CMSG_DATA(control), sizeof(sent));
		gettimeofday(&now, NULL);
		timersub(&now, &sent, &age);
		datagram->awaited =
			age.tv_sec < 0 || (!age.tv_sec && age.tv_usec < REPLY_WITHIN_US);
	}
}

bool kineto_socket_receive(int fd, struct kineto_datagram *datagram)
{
	/* With room for these two alone, descriptors that a sender passes are never received. */
	_Alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(struct timeval)) + CMSG_SPACE(sizeof(struct ucred))];
	char data[MAX_DATAGRAM_SIZE];
	struct msghdr header = {
		.msg_name = &datagram->address,
		.msg_namelen = sizeof(datagram->address),
		.msg_iov = &(struct iovec){ data, sizeof(data) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t size;

	*datagram = (struct kineto_datagram){ 0 };
	size = recvmsg(fd, &header, MSG_CMSG_CLOEXEC);
	if (size < 0 || header.msg_flags & MSG_TRUNC ||
	    !kineto_message_parse(data, size, &datagram->message))
		return false;
	datagram->address_size = header.msg_namelen;
	take_control(&header, datagram);
	return datagram->sender.pid > 0 &&
	       (datagram->message.pid == datagram->sender.pid ||
		datagram->message.pid == innermost_pid(datagram->sender.pid));
}

/* A sender's path is only its word by now, so reach nothing but its own socket in our folder. */
static int open_senders_socket(const char *folder, const struct kineto_datagram *datagram)
{
	char path[sizeof(datagram->address.sun_path) + 1] = "";
	struct stat status;
	int fd;

	memcpy(path, datagram->address.sun_path, sizeof(datagram->address.sun_path));
	if (strncmp(path, folder, strlen(folder)) != 0 || path[strlen(folder)] != '/' ||
	    strchr(path + strlen(folder) + 1, '/'))
		return -1;
	fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && (fstat(fd, &status) || !S_ISSOCK(status.st_mode) ||
			status.st_uid != datagram->sender.uid)) {
		close(fd);
		return -1;
	}
	return fd;
}

int kineto_socket_unread(int fd)
{
	int bytes = 0;

	ioctl(fd, SIOCOUTQ, &bytes);
	return bytes;
}

bool kineto_socket_reply(int fd, const char *folder, const struct kineto_datagram *datagram,
			 const void *payload, size_t size)
{
	struct kineto_header head = { .payload_size = size };
	struct sockaddr_un address = datagram->address;
	struct msghdr header = {
		.msg_name = &address,
		.msg_namelen = folder ? sizeof(address) : datagram->address_size,
		.msg_iov = (struct iovec[]){ { &head, sizeof(head) }, { (void *)payload, size } },
		.msg_iovlen = 2,
	};
	int theirs = -1;
	bool sent;

	if (!datagram->awaited || (!folder && address.sun_path[0]))
		return false;
	if (folder) {
		theirs = open_senders_socket(folder, datagram);
		if (theirs < 0)
			return false;
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", theirs);
	}
	snprintf(head.type, sizeof(head.type), "%s",
		 datagram->message.is_poll ? KINETO_POLL : KINETO_CONTEXT);
	sent = sendmsg(fd, &header, MSG_NOSIGNAL) >= 0;
	if (theirs >= 0)
		close(theirs);
	return sent;
}
