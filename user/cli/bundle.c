// SPDX-License-Identifier: MIT
#include "cli/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/inventory.h"
#include "cli/manage.h"
#include "common/array.h"
#include "common/log.h"

#define FOLDER "asicmon-bundle"
#define SYSLOG_ACTION_READ_ALL 3
#define KERNEL_LOG_SIZE (1 << 20)
/* A shorter name would mask ordinary words and numbers. */
#define SHORTEST_SECRET 6

static const struct report {
	const char *file;
	const char *words[5];
	enum {
		ANYWHERE,
		TAKES_SYSROOT,
		LIVE_ONLY
	} place;
} reports[] = {
	{ "version.txt", { "--version" }, ANYWHERE },
	{ "doctor.txt", { "doctor" }, TAKES_SYSROOT },
	{ "stat.json", { "stat", "--json" }, TAKES_SYSROOT },
	{ "inventory.json", { "inventory", "--json" }, TAKES_SYSROOT },
	{ "topo.txt", { "topo" }, TAKES_SYSROOT },
	{ "health.txt", { "health" }, LIVE_ONLY },
	{ "faults.json", { "fault", "list", "--all", "--json" }, LIVE_ONLY },
	{ "errors.json", { "error", "list", "--limit=2000", "--json" }, LIVE_ONLY },
	{ "policy.conf", { "policy", "show" }, LIVE_ONLY },
};

struct bundle {
	char scratch[PATH_MAX];
	int folder;
	json_t *inventory;
	json_t *masks; /* what to write in place of each secret */
};

static void add_mask(json_t *masks, const char *secret, const char *kind)
{
	if (strlen(secret) >= SHORTEST_SECRET && !json_object_get(masks, secret))
		json_object_set_new(masks, secret,
				    json_sprintf("masked-%s-%zu", kind, json_object_size(masks)));
}

static void find_secrets(struct bundle *bundle)
{
	json_t *device;
	size_t i;

	add_mask(bundle->masks,
		 json_member_text(json_object_get(bundle->inventory, "host"), "name"), "host");
	json_array_foreach(json_object_get(bundle->inventory, "devices"), i, device) {
		add_mask(bundle->masks, json_member_text(device, "uuid"), "uuid");
		add_mask(bundle->masks,
			 json_member_text(json_object_get(device, "facts"), "serial"), "serial");
	}
}

static void mask(struct text *text, const char *secret, const char *substitute)
{
	const char *rest = text_string(text);
	struct text masked = { .failed = text->failed };

	for (const char *found; (found = strstr(rest, secret)); rest = found + strlen(secret)) {
		text_append_bytes(&masked, rest, found - rest);
		text_append(&masked, substitute);
	}
	text_append(&masked, rest);
	text_free(text);
	*text = masked;
}

/* Also frees @text. */
static int add_file(const struct bundle *bundle, const char *name, struct text *text)
{
	int fd = openat(bundle->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	int err = fd < 0 ? errno : 0;
	json_t *substitute;
	const char *secret;

	json_object_foreach(bundle->masks, secret, substitute)
		mask(text, secret, json_string_value(substitute));
	if (!err && (text->failed || dprintf(fd, "%s", text_string(text)) < 0))
		err = errno;
	if (fd >= 0)
		close(fd);
	text_free(text);
	return err;
}

/* Returns whether the program succeeded. */
static bool run_into(const char *program, const char *const *words, int output, int messages)
{
	posix_spawn_file_actions_t files;
	int status = -1, err;
	pid_t pid;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, messages, STDERR_FILENO);
	err = posix_spawnp(&pid, program, &files, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&files);
	if (err)
		log_error("cannot run %s: %s", words[0], strerror(err));
	else
		waitpid(pid, &status, 0);
	return !status;
}

static void take_contents(int fd, struct text *text)
{
	char block[4096];
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, block, sizeof(block), at)) > 0; at += length)
		text_append_bytes(text, block, length);
	close(fd);
}

/* A command that fails says why in @messages, which is worth reporting too. */
static int add_report(const struct bundle *bundle, const struct report *report, const char *sysroot,
		      int messages)
{
	const char *words[ARRAY_SIZE(report->words) + 3] = { "asicmon" }, **next = words + 1;
	int output = memfd_create("report", MFD_CLOEXEC);
	struct text text = { 0 };

	if (output < 0)
		return errno;
	for (const char *const *word = report->words; *word; word++)
		*next++ = *word;
	if (sysroot && report->place == TAKES_SYSROOT) {
		*next++ = "--sysroot";
		*next = sysroot;
	}
	run_into("/proc/self/exe", words, output, messages);
	take_contents(output, &text);
	return add_file(bundle, report->file, &text);
}

static bool is_about_devices(const struct bundle *bundle, const char *line)
{
	json_t *device;
	size_t i;

	json_array_foreach(json_object_get(bundle->inventory, "devices"), i, device) {
		const char *id = json_member_text(device, "id"),
			   *driver = json_member_text(device, "driver");

		/* Some drivers leave the function out of an address. */
		if (memmem(line, strlen(line), id, strcspn(id, ".")) ||
		    (*driver && strstr(line, driver)))
			return true;
	}
	return strstr(line, "asicmon") || strstr(line, "AER");
}

static int add_kernel_log(const struct bundle *bundle)
{
	char *log = calloc(1, KERNEL_LOG_SIZE + 1), *rest;
	struct text text = { 0 };

	if (!log)
		return ENOMEM;
	if (klogctl(SYSLOG_ACTION_READ_ALL, log, KERNEL_LOG_SIZE) < 0)
		text_printf(&text, "cannot read the kernel's log: %s\n", strerror(errno));
	for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (is_about_devices(bundle, line))
			text_printf(&text, "%s\n", line);
	}
	free(log);
	return add_file(bundle, "kernel.log", &text);
}

static int fill(struct bundle *bundle, const char *sysroot)
{
	int messages = memfd_create("messages", MFD_CLOEXEC);
	struct text text = { 0 };
	int err = 0;

	if (messages < 0)
		return errno;
	find_secrets(bundle);
	for (size_t i = 0; i < ARRAY_SIZE(reports) && !err; i++) {
		if (!sysroot || reports[i].place != LIVE_ONLY)
			err = add_report(bundle, &reports[i], sysroot, messages);
	}
	take_contents(messages, &text);
	err = add_file(bundle, "messages.txt", &text) ?: err;
	return err || sysroot ? err : add_kernel_log(bundle);
}

static int make_folder(struct bundle *bundle)
{
	char path[PATH_MAX + sizeof(FOLDER)];

	snprintf(bundle->scratch, PATH_MAX, "%s/asicmon-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(bundle->scratch))
		return errno;
	snprintf(path, sizeof(path), "%s/" FOLDER, bundle->scratch);
	bundle->folder = mkdir(path, 0755) ? -1 : open(path, O_PATH | O_CLOEXEC);
	return bundle->folder < 0 ? errno : 0;
}

static void remove_folder(const struct bundle *bundle)
{
	char path[PATH_MAX + sizeof(FOLDER)];

	if (bundle->folder < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		unlinkat(bundle->folder, reports[i].file, 0);
	unlinkat(bundle->folder, "messages.txt", 0);
	unlinkat(bundle->folder, "kernel.log", 0);
	close(bundle->folder);
	snprintf(path, sizeof(path), "%s/" FOLDER, bundle->scratch);
	rmdir(path);
	rmdir(bundle->scratch);
}

static bool pack(int archive, const char *sysroot)
{
	struct bundle bundle = { .folder = -1,
				 .inventory = inventory_fetch(sysroot),
				 .masks = json_object() };
	const char *tar[] = { "tar", "-czf", "-", "-C", bundle.scratch, FOLDER, NULL };
	int err = bundle.inventory ? make_folder(&bundle) ?: fill(&bundle, sysroot) : 0;
	bool packed = bundle.inventory && !err && run_into("tar", tar, archive, STDERR_FILENO);

	if (err)
		log_error("cannot collect the reports in %s: %s", bundle.scratch, strerror(err));
	remove_folder(&bundle);
	json_decref(bundle.inventory);
	json_decref(bundle.masks);
	return packed;
}

int bundle_write(const char *path, const char *sysroot)
{
	time_t now = time(NULL);
	char name[64];
	struct tm utc;
	bool packed;
	int archive;

	strftime(name, sizeof(name), FOLDER "-%Y%m%d-%H%M%S.tar.gz", gmtime_r(&now, &utc));
	path = path ?: name;
	archive = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (archive < 0) {
		log_error("cannot create %s: %s", path, strerror(errno));
		return EXIT_FAILURE;
	}
	packed = pack(archive, sysroot);
	close(archive);
	if (!packed) {
		unlink(path);
		return EXIT_FAILURE;
	}
	log_info(
		"the host's name and its devices' serial numbers are masked; look through the rest before you share it");
	return print_string(path) ?: print_string("\n");
}
