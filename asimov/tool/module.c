// SPDX-License-Identifier: MIT
/* Runs the C compiler, and puts its output in place in one step. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tool.h"

#define MAX_COMPILER_WORDS 32

/* $CC is split at blanks, as in "ccache gcc", and never given to a shell. */
static void compiler_command(char **argv, bool quickly, const char *output)
{
	static const char *const flags[] = { "-std=gnu11", "-w", "-shared", "-fPIC",
					     "-x",	   "c",	 "-",	    "-o" };
	char *words = arena_printf("%s", getenv("CC") ?: ""), *rest;
	size_t count = 0;

	for (char *word = strtok_r(words, " \t", &rest); word && count < MAX_COMPILER_WORDS / 2;
	     word = strtok_r(NULL, " \t", &rest))
		argv[count++] = word;
	if (!count)
		argv[count++] = "cc";
	argv[count++] = quickly ? "-O0" : "-O1";
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		argv[count++] = (char *)flags[i];
	argv[count++] = (char *)output;
	argv[count] = NULL;
}

static bool run_compiler(int input, bool quickly, const char *output)
{
	char *argv[MAX_COMPILER_WORDS];
	posix_spawn_file_actions_t actions;
	int error, status;
	pid_t child;

	compiler_command(argv, quickly, output);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	error = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error) {
		complain("cannot run the C compiler '%s': %s; install one, or name it in CC",
			 argv[0], strerror(error));
		return false;
	}
	if (waitpid(child, &status, 0) == child && WIFEXITED(status) && !WEXITSTATUS(status))
		return true;
	complain("the C compiler '%s' failed", argv[0]);
	return false;
}

static bool emit_to(const struct program *checked, bool with_tests, FILE *out, const char *name)
{
	if (out)
		emit(checked, with_tests, out);
	if (out && !fflush(out) && !ferror(out))
		return true;
	complain("cannot write %s: %s", name, strerror(errno));
	return false;
}

static bool compile_to(const struct program *checked, bool with_tests, bool quickly,
		       const char *path)
{
	FILE *source = tmpfile();
	bool done = emit_to(checked, with_tests, source, "a temporary file") &&
		    !lseek(fileno(source), 0, SEEK_SET) &&
		    run_compiler(fileno(source), quickly, path);

	if (source)
		fclose(source);
	return done;
}

static bool fill_module(const struct program *checked, const char *path)
{
	return compile_to(checked, false, false, path);
}

static bool fill_c(const struct program *checked, const char *path)
{
	FILE *out = fopen(path, "we");
	bool done = emit_to(checked, false, out, path);

	if (out)
		fclose(out);
	return done;
}

static bool is_special(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* The temporary name does not end in ".so", so that a watching agent ignores it. */
static bool replace(const struct program *checked, const char *path,
		    bool (*fill)(const struct program *, const char *))
{
	char *temporary = arena_printf("%s%s.XXXXXX", *path == '/' ? "" : "./", path);
	mode_t mask = umask(0);
	int fd;

	umask(mask);
	if (is_special(path))
		return fill(checked, path);
	fd = mkstemp(temporary);
	if (fd < 0) {
		complain("cannot write %s: %s", path, strerror(errno));
		return false;
	}
	close(fd);
	if (fill(checked, temporary)) {
		if (!chmod(temporary, 0644 & ~mask) && !rename(temporary, path))
			return true;
		complain("cannot write %s: %s", path, strerror(errno));
	}
	unlink(temporary);
	return false;
}

bool write_module(const struct program *checked, const char *path)
{
	return replace(checked, path, fill_module);
}

bool write_c(const struct program *checked, const char *path)
{
	return same(path, "-") ? emit_to(checked, false, stdout, "the output") :
				 replace(checked, path, fill_c);
}

struct asimov_module *load_module(const struct program *checked, bool with_tests)
{
	struct asimov_module *module = NULL;
	char error[ASIMOV_DETAIL_SIZE];
	char *folder = new_folder();
	const char *path;

	if (!folder)
		return NULL;
	path = arena_printf("%s/module.so", folder);
	if (compile_to(checked, with_tests, true, path) && asimov_module_load(path, &module, error))
		complain("cannot load the module from %s, which TMPDIR can move: %s", folder,
			 error);
	remove_folder(folder);
	return module;
}
