/* SPDX-License-Identifier: MIT */
/* Files that appear whole or not at all. These return -1 and set errno on failure. */
#ifndef ATRACE_COLLECT_FILES_H
#define ATRACE_COLLECT_FILES_H

#include <sys/types.h>

#include "common/json_value.h"

#define SHA256_TEXT_SIZE 65

struct new_file {
	int folder, fd;
	char temporary[32];
};

/* Only its owner can read it. End it with one of the next two. */
int new_file_open(struct new_file *file, int folder);
/* On success it is on the disk under @name, and otherwise nothing is left. */
int new_file_commit(struct new_file *file, const char *name);
/* Keeps errno. */
void new_file_discard(struct new_file *file);

int write_all(int fd, const void *data, size_t size);
int write_json_file(int folder, const char *name, const json_t *value);
int file_sha256(int fd, char hex[SHA256_TEXT_SIZE]);
/* With the folders above it, which get the same @mode whatever the umask. */
int make_folders(const char *path, mode_t mode);
/* The sorted names in @folder, hidden ones too, or NULL. */
json_t *list_folder(int folder);
/* Removes the folder @name and the files in it. */
int remove_folder(int parent, const char *name);
/* Accepts -1, and keeps errno. */
void close_quietly(int fd);

#endif
