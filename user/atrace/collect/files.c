// SPDX-License-Identifier: MIT
#include "atrace/collect/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void close_quietly(int fd)
{
	int error = errno;

	if (fd >= 0)
		close(fd);
	errno = error;
}

int new_file_open(struct new_file *file, int folder)
{
	snprintf(file->temporary, sizeof(file->temporary), ".partial-%08x", arc4random());
	file->folder = folder;
	file->fd = openat(folder, file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return file->fd < 0 ? -1 : 0;
}

void new_file_discard(struct new_file *file)
{
	int error = errno;

	close(file->fd);
	unlinkat(file->folder, file->temporary, 0);
	errno = error;
}

int new_file_commit(struct new_file *file, const char *name)
{
	if (fsync(file->fd) || renameat(file->folder, file->temporary, file->folder, name)) {
		new_file_discard(file);
		return -1;
	}
	close(file->fd);
	/* Not every file system can sync a folder. */
	return fsync(file->folder) && errno != EINVAL ? -1 : 0;
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);

		if (count >= 0)
			done += count;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int write_json_file(int folder, const char *name, const json_t *value)
{
	struct text text = { 0 };
	struct new_file file;
	int ret = -1;

	json_append_line(&text, value);
	if (text.failed) {
		errno = ENOMEM;
	} else if (!new_file_open(&file, folder)) {
		if (write_all(file.fd, text.data, text.length))
			new_file_discard(&file);
		else
			ret = new_file_commit(&file, name);
	}
	text_free(&text);
	return ret;
}

int file_sha256(int fd, char hex[SHA256_TEXT_SIZE])
{
	uint8_t block[64 << 10], digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;
	ssize_t count;

	sha256_init(&hash);
	for (off_t at = 0; (count = pread(fd, block, sizeof(block), at)) > 0; at += count)
		sha256_update(&hash, count, block);
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(hex, sizeof(digest), digest);
	hex[SHA256_TEXT_SIZE - 1] = '\0';
	return count < 0 ? -1 : 0;
}

int make_folders(const char *path, mode_t mode)
{
	char prefix[PATH_MAX];
	size_t length = 0;
	int ret = 0;

	while (path[length]) {
		length += 1 + strcspn(path + length + 1, "/");
		snprintf(prefix, sizeof(prefix), "%.*s", (int)length, path);
		if (!mkdir(prefix, mode))
			ret = chmod(prefix, mode);
		else
			ret = errno == EEXIST ? 0 : -1;
	}
	return ret;
}

static int is_not_a_dot(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

json_t *list_folder(int folder)
{
	struct dirent **entries;
	int count = scandirat(folder, ".", &entries, is_not_a_dot, versionsort);
	json_t *names;

	if (count < 0)
		return NULL;
	names = json_array();
	for (int i = 0; i < count; i++) {
		json_array_append_new(names, json_string_nocheck(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return names;
}

int remove_folder(int parent, const char *name)
{
	int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	json_t *names = folder < 0 ? NULL : list_folder(folder), *entry;
	size_t i;

	json_array_foreach(names, i, entry)
		unlinkat(folder, json_string_value(entry), 0);
	json_decref(names);
	close_quietly(folder);
	return unlinkat(parent, name, AT_REMOVEDIR);
}
