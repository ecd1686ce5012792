// SPDX-License-Identifier: MIT
#include "spec.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/trust.h"
#include "lib/clock.h"
#include "process.h"

#define MAX_MODULE_SIZE (16 << 20)
#define DESCRIBE_TIMEOUT_NS (10 * NSEC_PER_SEC)
#define DESCRIBE_GRACE_MS 1000

static int copy_sealed(int file, off_t size)
{
	int copy = memfd_create("asimov", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t copied = 1;
	int err;

	if (copy < 0)
		return -errno;
	for (; size > 0 && copied > 0; size -= copied)
		copied = sendfile(copy, file, NULL, size);
	if (copied >= 0 && !fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW))
		return copy;
	err = -errno;
	close(copy);
	return err;
}

/* Returns a descriptor, or else -errno and perhaps a better word on it in @spec. */
static int copy_module(struct spec *spec)
{
	int file = open(spec->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	int ret;

	if (file < 0)
		return -errno;
	if (fstat(file, &status))
		ret = -errno;
	else if (!S_ISREG(status.st_mode))
		ret = -ENOEXEC;
	else if (!trust_file(file, spec->problem, sizeof(spec->problem)))
		ret = -EPERM;
	else
		ret = status.st_size > MAX_MODULE_SIZE ? -EFBIG : copy_sealed(file, status.st_size);
	close(file);
	return ret;
}

/* A description is mostly empty tables, and pages that are never written cost nothing. */
static struct spec *map_spec(void)
{
	struct spec *spec = mmap(NULL, sizeof(*spec), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return spec == MAP_FAILED ? NULL : spec;
}

static void copy_sparsely(char *to, const char *from, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (from[i])
			to[i] = from[i];
	}
}

bool spec_is_source(const char *path)
{
	return !fnmatch("*.asimov", path, 0);
}

struct spec *spec_read(const char *path)
{
	char *copy = strdup(path);
	struct spec *spec = copy ? map_spec() : NULL;

	if (!spec) {
		free(copy);
		return NULL;
	}
	spec->path = copy;
	spec->references = 1;
	if (spec_is_source(path))
		strcpy(spec->problem, "it is a spec's source; compile it with 'asimov build'");
	spec->module_fd = spec->problem[0] ? -ENOEXEC : copy_module(spec);
	if (spec->module_fd < 0 && !spec->problem[0])
		snprintf(spec->problem, sizeof(spec->problem), "%s", strerror(-spec->module_fd));
	return spec;
}

static void take_description(struct spec *spec, const struct message *message)
{
	struct asimov_description *description = &spec->description;

	if (message->type != MESSAGE_DESCRIPTION || message->length > sizeof(*description)) {
		snprintf(spec->problem, sizeof(spec->problem), "%s", message_text(message));
		return;
	}
	copy_sparsely((char *)description, message_payload(message), message->length);
	spec->described = true;
}

/* Returns how many it settled: a module that kills the worker leaves the rest undone. */
static size_t describe_some(struct spec **specs, size_t count)
{
	static const char *const no_words[] = { NULL };
	int modules[PROCESS_MAX_MODULES];
	const struct message *message;
	struct process process;
	size_t done = 0;
	char end[80];

	for (size_t i = 0; i < count; i++)
		modules[i] = specs[i]->module_fd;
	if (process_start(&process, "--describe", modules, count, no_words)) {
		snprintf(specs[0]->problem, sizeof(specs[0]->problem),
			 "no worker could be started");
		return 1;
	}
	while (done < count &&
	       (message = channel_wait(&process.channel, monotonic_ns() + DESCRIBE_TIMEOUT_NS)))
		take_description(specs[done++], message);
	process_describe_end(process_stop(&process, DESCRIBE_GRACE_MS), end, sizeof(end));
	if (done < count)
		snprintf(specs[done++]->problem, ASIMOV_DETAIL_SIZE, "the worker that tried %s",
			 end);
	return done;
}

void spec_describe_all(struct spec **specs, size_t count)
{
	while (count) {
		size_t done = describe_some(
			specs, count < PROCESS_MAX_MODULES ? count : PROCESS_MAX_MODULES);

		specs += done;
		count -= done;
	}
}

struct spec *spec_get(struct spec *spec)
{
	spec->references++;
	return spec;
}

void spec_put(struct spec *spec)
{
	if (!spec || --spec->references)
		return;
	if (spec->module_fd >= 0)
		close(spec->module_fd);
	free(spec->path);
	munmap(spec, sizeof(*spec));
}

static bool fits(const char *pattern, const char *text)
{
	return !*pattern || !fnmatch(pattern, text, 0);
}

static bool pci_fits(const char *pattern, const struct asicmon_device_info *info)
{
	char id[16];

	if (!*pattern)
		return true;
	snprintf(id, sizeof(id), "%04x:%04x", info->pci_vendor, info->pci_device);
	return info->pci_vendor && fits(pattern, id);
}

bool spec_matches(const struct spec *spec, const struct asimov_device *device)
{
	const struct asicmon_device_info *info = &device->info;

	for (uint32_t i = 0; i < spec->description.match_count; i++) {
		const struct asimov_match *match = &spec->description.matches[i];

		if (fits(match->driver, info->driver) && fits(match->bus, info->bus) &&
		    pci_fits(match->pci, info))
			return true;
	}
	return false;
}
