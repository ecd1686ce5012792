// SPDX-License-Identifier: MIT
#include "atrace/instrument/loadable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *copy_of(const char *text)
{
	return strcpy(allocate(strlen(text) + 1, 1), text); /* NOLINT: it was made to fit */
}

const char *loadable_open(struct loadable *module, int fd, const char *name)
{
	struct stat status;
	void *bytes;

	*module = (struct loadable){ .name = copy_of(name) };
	if (fd < 0 || fstat(fd, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return "it is not an ELF file";
	/* libelf takes memory that it is given to be writable. */
	bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd,
		     0);
	if (bytes == MAP_FAILED)
		return strerror(errno);
	return binary_open(&module->binary, bytes, status.st_size);
}

const char *loadable_open_path(struct loadable *module, const char *path, const char *name)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *problem = loadable_open(module, fd, name);

	if (fd >= 0)
		close(fd);
	return problem;
}

const char *loadable_plan(struct loadable *module, const struct choice *choice)
{
	const char *unwanted = choice_of_module(choice, module->name);

	if (unwanted)
		return unwanted;
	if (module->binary.relocates_text)
		return "the loader rewrites its code";
	if (module->binary.restarts_sequences)
		return "it has restartable sequences, which must not move";
	if (!module->binary.eh_frame)
		return "it has no unwind information";
	plan_get(&module->plan, &module->binary, choice->with_loops);
	return NULL;
}

void loadable_close(struct loadable *module)
{
	plan_free(&module->plan);
	binary_close(&module->binary);
	if (module->binary.bytes)
		munmap((void *)module->binary.bytes, module->binary.size);
	free(module->name);
}

char *program_path(const char *command)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];
	struct stat status;

	if (strchr(command, '/'))
		return realpath(command, NULL);
	do {
		int length = strcspn(folder, ":");

		(void)snprintf(path, sizeof(path), "%.*s/%s", length ?: 1, length ? folder : ".",
			       command);
		if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
			return realpath(path, NULL);
		folder += length;
	} while (*folder++);
	return NULL;
}

static void add_file(loadable_files *files, const char *path, const char *name)
{
	for (size_t i = 0; i < files->count; i++) {
		if (strcmp(files->at[i].path, path) == 0)
			return;
	}
	*vector_add(files) = (struct loadable_file){ copy_of(path), copy_of(basename(name)) };
}

/* Always the system's loader, and not the one that the program names: nothing of it may run. */
static FILE *list_libraries(const char *path, pid_t *pid)
{
	char *const command[] = { "/lib64/ld-linux-x86-64.so.2", "--list", (char *)path, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (posix_spawn(pid, command[0], &actions, NULL, command, environ))
		*pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

void loadables_of_program(loadable_files *files, const char *path)
{
	struct loadable module;
	bool is_dynamic = !loadable_open_path(&module, path, "") && module.binary.interpreter;
	char *line = NULL;
	size_t size = 0;
	pid_t pid = 0;
	FILE *list = is_dynamic ? list_libraries(path, &pid) : NULL;

	loadable_close(&module);
	add_file(files, path, path);
	if (!list)
		return;
	/* "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)". */
	while (getline(&line, &size, list) > 0) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		char *start = arrow ? arrow + strlen(" => ") : line + 1;

		if (!end || end <= start || !strchr(start, '/'))
			continue;
		end[-1] = '\0';
		add_file(files, start, start);
	}
	free(line);
	(void)fclose(list);
	if (pid)
		waitpid(pid, NULL, 0);
}

int loadables_of_process(loadable_files *files, pid_t pid)
{
	struct text path = { 0 };
	char *line = NULL;
	size_t size = 0;
	FILE *maps;

	text_printf(&path, "/proc/%d/maps", pid);
	maps = fopen(whole_text(&path), "re");
	if (!maps) {
		int error = errno == ENOENT ? ESRCH : errno;

		text_free(&path);
		return -error;
	}
	while (getline(&line, &size, maps) > 0) {
		char *name = strchr(line, '/'), *rights = strchr(line, ' ');

		if (!name || !rights || rights[3] != 'x')
			continue;
		name[strcspn(name, "\n")] = '\0';
		text_clear(&path);
		text_printf(&path, "/proc/%d/root%s", pid, name);
		add_file(files, whole_text(&path), name);
	}
	free(line);
	text_free(&path);
	(void)fclose(maps);
	return 0;
}

void loadable_files_free(loadable_files *files)
{
	vector_for_each(file, files) {
		free(file->path);
		free(file->name);
	}
	free(files->at);
}
