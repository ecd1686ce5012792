// SPDX-License-Identifier: MIT
#include "common/json_line.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE 4096

int json_line_send(int fd, json_t *message)
{
	struct text line = { 0 };
	int err = 0;

	json_append_line(&line, message);
	json_decref(message);
	if (line.failed)
		err = -ENOMEM;
	for (size_t done = 0; !err && done < line.length;) {
		ssize_t sent = send(fd, line.data + done, line.length - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += sent;
		else if (errno != EINTR)
			err = -errno;
	}
	text_free(&line);
	return err;
}

bool json_line_fill(int fd, struct text *buffer)
{
	ssize_t length;

	/* Growing by what is there keeps a long line from being searched over and over. */
	if (!text_reserve(buffer, READ_SIZE + buffer->length))
		return false;
	length = read(fd, buffer->data + buffer->length, READ_SIZE + buffer->length);
	if (length > 0)
		buffer->length += length;
	return length > 0 || (length < 0 && (errno == EINTR || errno == EAGAIN));
}

json_t *json_line_next(struct text *buffer)
{
	json_t *message = NULL;
	const char *end;

	while (!message && buffer->length && (end = memchr(buffer->data, '\n', buffer->length))) {
		message = json_loadb(buffer->data, end - buffer->data, 0, NULL);
		buffer->length -= end + 1 - buffer->data;
		memmove(buffer->data, end + 1, buffer->length);
	}
	return message;
}

int json_to_memory_file(const json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT);
	int fd = text ? memfd_create("json", MFD_CLOEXEC) : -1;
	int ret = fd;

	if (fd < 0 || pwrite(fd, text, strlen(text), 0) != (ssize_t)strlen(text)) {
		ret = text && errno ? -errno : -ENOMEM;
		if (fd >= 0)
			close(fd);
	}
	free(text);
	return ret;
}
