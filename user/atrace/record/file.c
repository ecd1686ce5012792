// SPDX-License-Identifier: MIT
#include "atrace/record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "atrace/wire/codec.h"
#include "common/log.h"

#define LAST_WORDS_BYTES 512

int file_open(struct file *file, const char *path, const struct file_options *options)
{
	int flags = (options->ring_ns ? O_RDWR : O_WRONLY) | O_CLOEXEC | O_CREAT;
	struct stat status;

	*file = (struct file){ .options = options, .path = strdup(path) };
	if (!file->path)
		out_of_memory();
	file->fd = open(path, flags | O_EXCL, 0666);
	file->is_new = file->fd >= 0;
	if (!file->is_new && errno == EEXIST)
		file->fd = open(path, flags, 0666);
	if (file->fd < 0 || fstat(file->fd, &status)) {
		log_error("cannot write %s: %s", path, strerror(errno));
		return -1;
	}
	file->is_regular = S_ISREG(status.st_mode);
	if (options->ring_ns && !file->is_regular) {
		log_error("cannot keep a ring in %s: it is not a regular file", path);
		return -1;
	}
	return 0;
}

static int write_all(int fd, struct iovec *parts, int count)
{
	while (count) {
		ssize_t done = writev(fd, parts, count);

		if (done < 0 && errno != EINTR)
			return -1;
		for (done = MAX(done, 0); count && (size_t)done >= parts->iov_len; parts++, count--)
			done -= parts->iov_len;
		if (count)
			*parts = (struct iovec){ (char *)parts->iov_base + done,
						 parts->iov_len - done };
	}
	return 0;
}

static int write_chunk(int fd, uint64_t *size, uint32_t type, const void *payload, size_t length)
{
	struct chunk_header header = { .magic = CHUNK_MAGIC, .type = type, .length = length };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, length } };

	header.checksum = chunk_checksum(&header, payload);
	if (write_all(fd, parts, 2))
		return -1;
	*size += sizeof(header) + length;
	return 0;
}

static int write_start(const struct file *file, int fd, uint64_t *size, int64_t kept_from)
{
	struct file_header header = { .version = FILE_VERSION };
	uint8_t payload[2 * VARINT_MAX_BYTES + HOST_NAME_MAX + sizeof(ASICMON_VERSION) + 1], *end;
	char host[HOST_NAME_MAX + 1] = "";

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	gethostname(host, HOST_NAME_MAX);
	end = put_signed(put_signed(payload, file->options->epoch_offset_ns), kept_from);
	end = put_string(end, host, HOST_NAME_MAX);
	end = put_string(end, ASICMON_VERSION, strlen(ASICMON_VERSION));
	*size = sizeof(header);
	return write_all(fd, &(struct iovec){ &header, sizeof(header) }, 1) ?:
		       write_chunk(fd, size, CHUNK_START, payload, end - payload);
}

static void fail(struct file *file)
{
	log_error("cannot write %s: %s; the recording ends here, and what came before is kept",
		  file->path, strerror(errno));
	file->state = FILE_FAILED;
	if (file->is_regular && ftruncate(file->fd, file->size))
		log_warning("%s ends in part of a chunk", file->path);
}

void file_begin(struct file *file)
{
	if (file->state != FILE_UNTOUCHED)
		return;
	file->state = FILE_OPEN;
	if ((file->is_regular && ftruncate(file->fd, 0)) ||
	    write_start(file, file->fd, &file->size, 0)) {
		file->size = 0;
		fail(file);
	}
}

static bool append(struct file *file, uint32_t type, const void *payload, size_t length,
		   int64_t time)
{
	uint64_t offset = file->size;

	if (write_chunk(file->fd, &file->size, type, payload, length)) {
		fail(file);
		return false;
	}
	if (file->options->ring_ns)
		*vector_add(&file->chunks) =
			(struct stored_chunk){ offset, file->size - offset, time };
	return true;
}

bool file_append(struct file *file, uint32_t type, const void *payload, size_t length, int64_t time)
{
	uint64_t most = file->options->max_bytes;

	file_begin(file);
	if (file->state == FILE_OPEN && most && file->size + length + LAST_WORDS_BYTES > most)
		file->state = FILE_FULL;
	return file->state == FILE_OPEN && append(file, type, payload, length, time);
}

void file_append_last(struct file *file, uint32_t type, const void *payload, size_t length)
{
	file_begin(file);
	if (file->state != FILE_FAILED)
		append(file, type, payload, length, FOR_EVER);
}

static int copy_chunk(int from, int to, const struct stored_chunk *chunk)
{
	char *bytes = reallocate(NULL, chunk->size, 1);
	int ret = -1;

	errno = EIO;
	if (pread(from, bytes, chunk->size, chunk->offset) == (ssize_t)chunk->size)
		ret = write_all(to, &(struct iovec){ bytes, chunk->size }, 1);
	free(bytes);
	return ret;
}

static int copy_recent(struct file *file, int fd, uint64_t *size, int64_t from)
{
	struct stat status;

	if (fstat(file->fd, &status) || fchmod(fd, status.st_mode & ACCESSPERMS) ||
	    write_start(file, fd, size, from))
		return -1;
	vector_for_each(chunk, &file->chunks) {
		if (chunk->time >= from && copy_chunk(file->fd, fd, chunk))
			return -1;
	}
	return 0;
}

static void adopt_copy(struct file *file, int fd, uint64_t size, int64_t from)
{
	size_t kept = 0;

	vector_for_each(chunk, &file->chunks) {
		if (chunk->time < from)
			continue;
		file->chunks.at[kept++] = (struct stored_chunk){ size, chunk->size, chunk->time };
		size += chunk->size;
	}
	file->chunks.count = kept;
	close(file->fd);
	file->fd = fd;
	file->size = size;
	file->kept_from = from;
}

/* The copy takes the file's name only when whole, so a kill finds one or the other. */
static void keep_from(struct file *file, int64_t from)
{
	char *target = realpath(file->path, NULL);
	struct text copy = { 0 };
	uint64_t size;
	int fd;

	text_printf(&copy, "%s.XXXXXX", target ?: file->path);
	whole_text(&copy);
	fd = mkostemp(copy.data, O_CLOEXEC);
	if (fd >= 0 && !copy_recent(file, fd, &size, from) &&
	    !rename(copy.data, target ?: file->path)) {
		adopt_copy(file, fd, size, from);
	} else {
		fail(file);
		if (fd >= 0) {
			unlink(copy.data);
			close(fd);
		}
	}
	text_free(&copy);
	free(target);
}

void file_trim(struct file *file, int64_t now, bool is_final)
{
	int64_t ring_ns = file->options->ring_ns, from = now - ring_ns;

	if (!ring_ns || file->state != FILE_OPEN || from <= 0)
		return;
	vector_for_each(chunk, &file->chunks) {
		if (chunk->time < (is_final ? from : from - ring_ns) ||
		    (is_final && file->kept_from)) {
			keep_from(file, from);
			return;
		}
	}
}

void file_close(struct file *file)
{
	if (file->state == FILE_UNTOUCHED && file->is_new)
		unlink(file->path);
	/* A network file system may report a full disk only now. */
	if (file->fd >= 0 && close(file->fd) && file->state != FILE_FAILED) {
		log_error("cannot write %s: %s", file->path, strerror(errno));
		file->state = FILE_FAILED;
	}
	free(file->chunks.at);
	free(file->path);
}
