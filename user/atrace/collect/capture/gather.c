// SPDX-License-Identifier: MIT
/* From where the tracers wrote, with the job's rights, to the spool, compressed and summed. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "atrace/collect/capture/capture.h"
#include "atrace/collect/files.h"
#include "atrace/collect/manifest.h"
#include "atrace/collect/rights.h"

#define BLOCK_SIZE (256 << 10)
#define MAX_FILES_OF_A_TRACER 16

struct gathering {
	struct capture *capture;
	struct problem *problem; /* of the spool; an output has its own */
	int64_t room;
	ZSTD_CCtx *zstd;
	char *raw, *packed;
};

/* What passing through a file has shown. */
struct contents {
	bool compressed, has_work;
	char last; /* that is not a blank */
};

/* Returns a descriptor, or -1 with the output failed. */
static int open_source(struct gathering *gathering, struct output *output, const char *name,
		       off_t *size)
{
	const json_t *rights = json_object_get(output->saved, "rights");
	struct stat status;
	bool own = false;
	int fd = -1;

	if (!rights_assume(rights))
		fd = openat(output->folder, name,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	rights_restore();
	if (fd >= 0 && !fstat(fd, &status))
		own = S_ISREG(status.st_mode) && status.st_nlink == 1 &&
		      status.st_uid == json_member_integer(rights, "uid");

	if (fd < 0 && errno == ELOOP)
		output_fail(output, "refused its output, which is a symbolic link");
	else if (fd < 0)
		output_fail(output, "cannot read its output: %s", strerror(errno));
	else if (!own)
		output_fail(output, "refused its output, which is not a plain file of its own");
	else if (!status.st_size)
		output_fail(output, "its output is empty; is the disk full?");
	else if (status.st_size > gathering->room)
		output_fail(output, "the trace is over [collect] max_size; trace for less long");
	if (!own || output->state == OUTPUT_FAILED) {
		close_quietly(fd);
		return -1;
	}
	*size = status.st_size;
	return fd;
}

static void inspect(struct contents *contents, const char *block, size_t size, bool first)
{
	if (first)
		contents->compressed = size >= 4 && (!memcmp(block, "\x1f\x8b", 2) ||
						     !memcmp(block, "\x28\xb5\x2f\xfd", 4));
	contents->has_work = contents->has_work || memmem(block, size, "\"cpu_op\"", 8) ||
			     memmem(block, size, "\"kernel\"", 8) ||
			     memmem(block, size, "\"user_annotation\"", 17);
	while (size && isspace((unsigned char)block[size - 1]))
		size--;
	if (size)
		contents->last = block[size - 1];
}

static int pack_block(struct gathering *gathering, int to, size_t size, bool last)
{
	ZSTD_inBuffer in = { gathering->raw, size, 0 };
	size_t left;

	do {
		ZSTD_outBuffer out = { gathering->packed, BLOCK_SIZE, 0 };

		left = ZSTD_compressStream2(gathering->zstd, &out, &in,
					    last ? ZSTD_e_end : ZSTD_e_continue);
		errno = ENOMEM;
		if (ZSTD_isError(left) || write_all(to, out.dst, out.pos))
			return -1;
	} while (last ? left : in.pos < in.size);
	return 0;
}

/* Takes the @size bytes that were checked against the limit, however the file grows. */
static int pack(struct gathering *gathering, struct output *output, int from, off_t size, int to,
		struct contents *contents)
{
	ZSTD_CCtx_reset(gathering->zstd, ZSTD_reset_session_only);
	for (off_t at = 0; at < size;) {
		ssize_t count =
			read(from, gathering->raw, size - at < BLOCK_SIZE ? size - at : BLOCK_SIZE);

		if (count <= 0) {
			output_fail(output, "cannot read its output: %s",
				    count ? strerror(errno) : "it has shrunk");
			return 0;
		}
		inspect(contents, gathering->raw, count, !at);
		at += count;
		if (contents->compressed ? write_all(to, gathering->raw, count) :
					   pack_block(gathering, to, count, at == size))
			return -1;
	}
	if (output_is_in_job(output) && contents->last != '}')
		output_fail(output, "its trace is cut off; is its %s full?",
			    json_member_text(output->saved, "folder"));
	return 0;
}

static void name_stored(const struct gathering *gathering, const struct output *output,
			const char *source, size_t index, bool compressed,
			char name[STORED_NAME_SIZE])
{
	const char *ending = strchr(source, '.');
	char number[24] = "";

	if (!ending || strlen(ending) > 24 || !is_stored_name(ending + 1))
		ending = "";
	if (index)
		snprintf(number, sizeof(number), "-%zu", index);
	snprintf(name, STORED_NAME_SIZE, "%s.%s-%d%s%s%s",
		 json_member_text(spool_host(&gathering->capture->entry), "part"),
		 json_member_text(output->saved, "tracer"), output_pid(output), number, ending,
		 compressed ? "" : ".zst");
}

static int commit(struct gathering *gathering, const struct output *output, struct new_file *file,
		  const char *name, const struct contents *contents)
{
	json_int_t bytes = lseek(file->fd, 0, SEEK_END);
	char sum[SHA256_TEXT_SIZE];

	if (file_sha256(file->fd, sum)) {
		new_file_discard(file);
		return -1;
	}
	if (new_file_commit(file, name))
		return -1;
	return json_array_append_new(
		json_object_get(spool_host(&gathering->capture->entry), "files"),
		json_pack("{s:s, s:s, s:i, s:I, s:s, s:b}", "name", name, "tracer",
			  json_member_text(output->saved, "tracer"), "pid", output_pid(output),
			  "bytes", bytes, "sha256", sum, "idle",
			  output_is_in_job(output) && !contents->has_work));
}

/* Fails only for the spool's trouble. */
static int gather_file(struct gathering *gathering, struct output *output, const char *source,
		       size_t index)
{
	struct contents contents = { 0 };
	char name[STORED_NAME_SIZE];
	struct new_file file;
	off_t size;
	int from = open_source(gathering, output, source, &size), ret;

	if (from < 0)
		return 0;
	ret = new_file_open(&file, gathering->capture->entry.folder);
	if (!ret) {
		ret = pack(gathering, output, from, size, file.fd, &contents);
		name_stored(gathering, output, source, index, contents.compressed, name);
		if (ret || output->state == OUTPUT_FAILED)
			new_file_discard(&file);
		else
			ret = commit(gathering, output, &file, name, &contents);
	}
	gathering->room -= size;
	close_quietly(from);
	return ret ? fail(gathering->problem, "cannot write to the spool: %s", strerror(errno)) : 0;
}

static int gather_folder(struct gathering *gathering, struct output *output)
{
	json_t *names = NULL;
	size_t count;
	int ret = 0;

	if (!rights_assume(json_object_get(output->saved, "rights")))
		names = list_folder(output->folder);
	rights_restore();
	count = json_array_size(names);
	if (!count)
		output_fail(output, "the tracer wrote no file");
	else if (count > MAX_FILES_OF_A_TRACER)
		output_fail(output, "the tracer wrote over %d files", MAX_FILES_OF_A_TRACER);
	for (size_t i = 0; !ret && output->state == OUTPUT_FINISHED && i < count; i++)
		ret = gather_file(gathering, output, json_string_value(json_array_get(names, i)),
				  i);
	json_decref(names);
	return ret;
}

static int gather_all(struct gathering *gathering)
{
	json_t *problems = json_object_get(spool_host(&gathering->capture->entry), "problems");

	vector_for_each(output, &gathering->capture->outputs) {
		if (output->state == OUTPUT_FINISHED &&
		    (output_is_in_job(output) ?
			     gather_file(gathering, output, json_member_text(output->saved, "file"),
					 0) :
			     gather_folder(gathering, output)))
			return -1;
		if (output->state == OUTPUT_FAILED)
			json_array_append_new(problems, json_any_string(output->problem.text));
	}
	return 0;
}

int gather_outputs(struct capture *capture, struct problem *problem)
{
	struct gathering gathering = {
		.capture = capture,
		.problem = problem,
		.room = capture_limit(capture, "max_size"),
		.zstd = ZSTD_createCCtx(),
		.raw = allocate(BLOCK_SIZE, 1),
		.packed = allocate(BLOCK_SIZE, 1),
	};
	int ret;

	if (!gathering.zstd)
		out_of_memory();
	ret = gather_all(&gathering);
	ZSTD_freeCCtx(gathering.zstd);
	free(gathering.raw);
	free(gathering.packed);
	if (ret)
		return -1;
	json_object_set_new(capture->entry.record, "outputs", json_array());
	if (spool_save(&capture->entry, problem))
		return -1;
	vector_for_each(output, &capture->outputs)
		output_clean_up(output);
	return 0;
}
