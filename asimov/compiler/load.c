// SPDX-License-Identifier: MIT
/* Reads and parses a spec and the files that it imports. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "syntax.h"

#define BOM "\xef\xbb\xbf"

struct file {
	struct file *next;
	dev_t device;
	ino_t inode;
	struct node *statements;
	bool loading;
};

struct loader {
	struct file *files;
	unsigned int file_count;
};

static void load_imports(struct loader *loader, struct node *statements);

static const struct source *new_source(const char *path, const char *text, size_t length)
{
	struct source *source = NEW(struct source);
	char *clean;

	source->path = path;
	if (length > MAX_SOURCE_SIZE)
		fatal_at((struct span){ .source = source }, "a spec is at most 1 MiB long");
	if (memchr(text, '\0', length))
		fatal_at((struct span){ .source = source },
			 "holds a NUL byte; a spec is text in UTF-8");
	source->text = clean = arena_allocate(length + 2);
	for (size_t i = length >= 3 && !memcmp(text, BOM, 3) ? 3 : 0; i < length; i++) {
		if (text[i] != '\r')
			clean[source->length++] = text[i];
		else if (i + 1 == length || text[i + 1] != '\n')
			clean[source->length++] = '\n';
	}
	if (!source->length || clean[source->length - 1] != '\n')
		clean[source->length++] = '\n';
	return source;
}

/* Reads one byte more than a spec may have. Returns the length or -errno. */
static ssize_t read_text(const char *path, char *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t length = 0, got = 1;

	if (fd < 0)
		return -errno;
	while (got > 0 && length <= MAX_SOURCE_SIZE) {
		got = read(fd, text + length, MAX_SOURCE_SIZE + 1 - length);
		length = got < 0 ? -errno : length + got;
	}
	close(fd);
	return length;
}

static struct node *load_new(struct loader *loader, const char *path, const struct stat *status,
			     struct span from)
{
	static char text[MAX_SOURCE_SIZE + 1];
	struct file *file = NEW(struct file);
	ssize_t length = read_text(path, text);

	if (length < 0)
		fatal_at(from, "cannot read %s: %s", path, strerror((int)-length));
	if (loader->file_count++ > MAX_IMPORTS)
		fatal_at(from, "a spec imports at most %d files", MAX_IMPORTS);
	*file = (struct file){ loader->files, status->st_dev, status->st_ino, .loading = true };
	loader->files = file;
	file->statements = parse(new_source(path, text, length));
	load_imports(loader, file->statements);
	file->loading = false;
	return file->statements;
}

static void load_import(struct loader *loader, struct node *import)
{
	const char *from = import->at.source->path, *slash = strrchr(from, '/'), *path;
	struct stat status;

	path = slash && *import->text != '/' ?
		       arena_printf("%.*s/%s", (int)(slash - from), from, import->text) :
		       import->text;
	if (stat(path, &status)) {
		error_at(import->at, "cannot read %s: %s", path, strerror(errno));
		return;
	}
	if (!S_ISREG(status.st_mode)) {
		error_at(import->at, "%s is not a regular file", path);
		return;
	}
	for_each(file, loader->files) {
		if (file->device != status.st_dev || file->inode != status.st_ino)
			continue;
		if (file->loading)
			error_at(import->at, "%s imports itself", path);
		else
			import->a = file->statements;
		return;
	}
	import->a = load_new(loader, path, &status, import->at);
}

static void load_imports(struct loader *loader, struct node *statements)
{
	for_each(statement, statements) {
		if (statement->kind == N_IMPORT)
			load_import(loader, statement);
		else if (statement->kind == N_DEVICE)
			load_imports(loader, statement->a);
	}
}

struct node *load_file(const char *path)
{
	struct loader loader = { 0 };
	struct stat status;

	if (stat(path, &status))
		fatal_at((struct span){ 0 }, "cannot read %s: %s", path, strerror(errno));
	return load_new(&loader, path, &status, (struct span){ 0 });
}

struct node *load_text(const char *path, const char *text, size_t length)
{
	struct node *statements = parse(new_source(path, text, length));
	struct loader loader = { 0 };

	load_imports(&loader, statements);
	return statements;
}
