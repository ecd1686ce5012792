// SPDX-License-Identifier: MIT
#include "atrace/formats/input.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "atrace/formats/progress.h"
#include "atrace/model/memory.h"

#define RAW_BYTES (128 << 10)
#define GZIP_ONLY (MAX_WBITS + 16)
/* What `zstd --long=31` needs. */
#define ZSTD_MAX_WINDOW_LOG 31

struct input {
	int fd;
	/* Makes some bytes, or none if it only consumed. */
	size_t (*decode)(struct input *input, char *buffer, size_t size);
	z_stream gzip;
	ZSTD_DCtx *zstd;
	bool in_frame;
	bool drained; /* the file has no more */
	bool ended; /* and neither have we */
	struct progress progress;
	char error[128];
	char peeked[8];
	size_t peeked_length;
	size_t raw_at, raw_length;
	unsigned char raw[RAW_BYTES];
};

static void fail(struct input *input, const char *what, const char *why)
{
	(void)snprintf(input->error, sizeof(input->error), "%s: %s", what, why);
	input->ended = true;
}

static size_t read_file(struct input *input, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size && !input->drained) {
		ssize_t count = read(input->fd, (char *)buffer + done, size - done);

		if (count < 0 && errno == EINTR)
			continue;
		if (count < 0)
			fail(input, "cannot read", strerror(errno));
		input->drained = count <= 0;
		done += MAX(count, 0);
		progress_advance(&input->progress, MAX(count, 0));
	}
	return done;
}

static size_t raw_available(struct input *input)
{
	if (input->raw_at == input->raw_length) {
		input->raw_at = 0;
		input->raw_length = read_file(input, input->raw, sizeof(input->raw));
	}
	return input->raw_length - input->raw_at;
}

static size_t decode_plain(struct input *input, char *buffer, size_t size)
{
	size_t count = MIN(size, input->raw_length - input->raw_at);

	memcpy(buffer, input->raw + input->raw_at, count);
	input->raw_at += count;
	count += read_file(input, buffer + count, size - count);
	input->ended |= count < size;
	return count;
}

static size_t decode_gzip(struct input *input, char *buffer, size_t size)
{
	size_t available = raw_available(input);
	z_stream *gzip = &input->gzip;
	int ret;

	/* Tape and block tools pad the last member with zeros. */
	if (!input->in_frame && (!available || !input->raw[input->raw_at])) {
		input->ended = true;
		return 0;
	}
	gzip->next_in = input->raw + input->raw_at;
	gzip->avail_in = available;
	gzip->next_out = (unsigned char *)buffer;
	gzip->avail_out = size;
	ret = inflate(gzip, Z_NO_FLUSH);
	input->raw_at += available - gzip->avail_in;
	input->in_frame = ret != Z_STREAM_END;
	size -= gzip->avail_out;

	if (ret == Z_STREAM_END)
		inflateReset(gzip);
	else if (ret == Z_BUF_ERROR)
		input->ended = true;
	else if (ret != Z_OK)
		fail(input, "damaged gzip data", gzip->msg ?: zError(ret));
	return size;
}

static size_t decode_zstd(struct input *input, char *buffer, size_t size)
{
	size_t available = raw_available(input);
	ZSTD_inBuffer in = { input->raw + input->raw_at, available, 0 };
	ZSTD_outBuffer out = { buffer, size, 0 };
	size_t ret = ZSTD_decompressStream(input->zstd, &out, &in);

	input->raw_at += in.pos;
	if (ZSTD_isError(ret))
		fail(input, "damaged zstd data", ZSTD_getErrorName(ret));
	else if (!available && !out.pos)
		input->ended = true;
	else
		input->in_frame = ret != 0;
	return out.pos;
}

/* pzstd opens with a skippable frame. */
static bool is_zstd(const unsigned char *magic)
{
	return memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0 ||
	       ((magic[0] & 0xf0) == 0x50 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0);
}

struct input *input_open(int fd, const char *name)
{
	struct input *input = allocate(1, sizeof(*input));
	struct stat status;

	input->fd = fd;
	progress_start(&input->progress, name,
		       fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0);
	raw_available(input);

	input->decode = decode_plain;
	if (memcmp(input->raw, "\x1f\x8b", 2) == 0) {
		input->decode = decode_gzip;
		if (inflateInit2(&input->gzip, GZIP_ONLY) != Z_OK)
			out_of_memory();
	} else if (is_zstd(input->raw)) {
		input->decode = decode_zstd;
		input->zstd = ZSTD_createDCtx();
		if (!input->zstd)
			out_of_memory();
		ZSTD_DCtx_setParameter(input->zstd, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
	}
	return input;
}

void input_close(struct input *input)
{
	progress_finish(&input->progress);
	if (input->decode == decode_gzip)
		inflateEnd(&input->gzip);
	ZSTD_freeDCtx(input->zstd);
	free(input);
}

size_t input_read(struct input *input, char *buffer, size_t size)
{
	size_t done = MIN(size, input->peeked_length);

	memcpy(buffer, input->peeked, done);
	input->peeked_length -= done;
	memmove(input->peeked, input->peeked + done, input->peeked_length);
	while (done < size && !input->ended)
		done += input->decode(input, buffer + done, size - done);
	return done;
}

bool input_opens_with(struct input *input, const char *prefix)
{
	char head[sizeof(input->peeked)] = "";

	input->peeked_length = input_read(input, head, sizeof(head));
	memcpy(input->peeked, head, sizeof(head));
	return strncmp(head, prefix, strlen(prefix)) == 0;
}

const char *input_error(const struct input *input)
{
	return input->error[0] ? input->error : NULL;
}

bool input_is_cut_off(const struct input *input)
{
	return input->ended && input->in_frame;
}
