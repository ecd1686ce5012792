// SPDX-License-Identifier: MIT
/* Asks the launcher for the trampolines of each binary, before any of its code has run. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/instrument/inject/inject.h"
#include "atrace/instrument/message.h"
#include "atrace/runtime/runtime.h"

#define TRIAL_ROUNDS 5
#define TRIAL_CALLS 64

struct listener listener __attribute__((visibility("hidden")));

static unsigned long long cookie, request_secret, reply_secret;
static void (*probe)(void);

/* No descriptor is kept: the program may close or count them. */
static bool send_request(struct request *request, const int *fds, size_t count)
{
	struct sockaddr_un address;
	socklen_t length = message_address(&address, cookie);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool is_sent;

	if (fd < 0)
		return false;
	request->secret = request_secret;
	request->pid = getpid();
	is_sent = connect(fd, (void *)&address, length) == 0 &&
		  message_send(fd, request, sizeof(*request), fds, count, 0);
	close(fd);
	return is_sent;
}

/* Returns a descriptor of the image, or -1 if nothing in the binary is to be patched. */
static int ask_for_image(struct request *request, int binary)
{
	int pair[2], fds[MESSAGE_FDS] = { -1, -1 };
	uint64_t secret = 0;
	bool is_sent;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -1;
	is_sent = send_request(request, (int[]){ binary, pair[1] }, 2);
	close(pair[1]);
	if (is_sent && message_receive(pair[0], &secret, sizeof(secret), fds, 0) > 0 &&
	    secret != reply_secret)
		message_close(fds);
	close(pair[0]);
	return fds[0];
}

static const struct image *fetch_image(struct request *request, const char *path)
{
	int binary = open(path, O_RDONLY | O_CLOEXEC), fd;
	void *image = MAP_FAILED;
	struct stat status;

	if (binary < 0)
		return NULL;
	fd = ask_for_image(request, binary);
	close(binary);
	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0)
		image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return image == MAP_FAILED ? NULL : image;
}

static void patch(const struct link_map *map)
{
	struct request request = { .kind = REQUEST_IMAGE };
	const char *path = map->l_name, *name = map->l_name;
	const struct image *image;
	const struct area *area;

	/* With no interpreter, the loader is what was run, and it has put the program's name here. */
	if (!*path)
		path = getauxval(AT_BASE) ? "/proc/self/exe" : (const char *)getauxval(AT_EXECFN);
	else if (!strchr(path, '/'))
		return;
	snprintf(request.name, sizeof(request.name), "%s", basename(name));
	image = fetch_image(&request, path);
	if (!image)
		return;
	area = area_install(image, map->l_addr, probe);
	request.error = errno;
	request.kind = area ? REQUEST_PLACED : REQUEST_FAILED;
	request.module = image->module;
	request.bias = map->l_addr;
	request.area = area ? (uintptr_t)area->code : 0;
	send_request(&request, NULL, 0);
	if (!area)
		munmap((void *)image, image_size(image));
}

/* The loader's lock is held. */
static void patch_unnoticed(const struct link_map *map)
{
	int error = errno, state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	patch(map);
	pthread_setcancelstate(state, NULL);
	errno = error;
}

/* Times the probe on a ring that nobody reads. No handler can be installed yet. */
static void report_cost(void)
{
	static struct cell cells[64];
	const struct thread_buffer real = atrace_rt_thread;
	struct request request = { .kind = REQUEST_COST, .cost_ps = UINT64_MAX };

	atrace_rt_thread =
		(struct thread_buffer){ 0, UINT64_MAX, (char *)cells, sizeof(cells) - 1 };
	for (int round = 0; round < TRIAL_ROUNDS; round++) {
		int64_t start = atrace_rt_now();
		uint64_t cost_ps;

		for (int i = 0; i < 2 * TRIAL_CALLS; i++)
			probe_fire(probe, CELL_ENTER);
		cost_ps = (atrace_rt_now() - start) * 1000 / TRIAL_CALLS;
		request.cost_ps = MIN(request.cost_ps, cost_ps);
	}
	atrace_rt_thread = real;
	send_request(&request, NULL, 0);
}

static bool read_settings(void)
{
	char *text = getenv(INSTRUMENT_VARIABLE);
	unsigned long long numbers[4];

	for (int i = 0; text && i < 4; i++) {
		numbers[i] = strtoull(text, &text, 16);
		text = *text == ':' ? text + 1 : NULL;
	}
	if (!text)
		return false;
	cookie = numbers[0];
	request_secret = numbers[1];
	reply_secret = numbers[2];
	measures = numbers[3];
	return true;
}

/* The library is linked to be initialised first, even before libc has set `environ`. */
static void __attribute__((constructor)) start(int argc, char **argv, char **environment)
{
	int error = errno;

	(void)argc, (void)argv;
	if (!environ)
		environ = environment;
	unwind_start();
	if (read_settings() && atrace_rt_attached()) {
		probe = measures ? probe_measuring : probe_plain;
		watch_for_forks();
		report_cost();
		for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
			patch(map);
		listener.loaded = patch_unnoticed;
	}
	errno = error;
}

/* The calls that exit() cuts short end here. */
static void __attribute__((destructor)) stop(void)
{
	if (probe && atrace_rt_thread.limit)
		probe_fire(probe, CELL_EXIT | SITE_HEARTBEAT);
}
