// SPDX-License-Identifier: MIT
#include "atrace/instrument/server.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "atrace/instrument/message.h"
#include "atrace/instrument/trampoline.h"
#include "common/log.h"

enum {
	SOCKET_COOKIE,
	REQUEST_SECRET,
	REPLY_SECRET
};

/* So that a flood of requests cannot starve the rings. */
#define REQUESTS_A_TURN 256

/* It can take seconds, while other threads fill their rings; so it has a thread of its own. */
struct analysis {
	const struct choice *choice;
	struct loadable module;
	const char *problem;
	int bell;
	pthread_t thread;
	bool has_thread, is_over;
};

int server_open(struct server *server, struct sites *sites, unsigned int measures)
{
	struct recorder *recorder = sites->recorder;
	const char *auditor = recorder_library(recorder, AUDIT_LIBRARY);
	struct sockaddr_un address;
	char settings[4 * 17 + 1];

	*server = (struct server){ .sites = sites };
	server->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	server->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (server->socket < 0 || server->bell < 0 ||
	    getrandom(server->secrets, sizeof(server->secrets), 0) != sizeof(server->secrets) ||
	    bind(server->socket, (void *)&address,
		 message_address(&address, server->secrets[SOCKET_COOKIE]))) {
		log_error("cannot open a socket for --instrument: %m");
		return -1;
	}
	if (!auditor || !recorder_preload(recorder, PROBE_LIBRARY)) {
		log_error("--instrument needs %s and %s in lib/asicmon, and they are missing",
			  PROBE_LIBRARY, AUDIT_LIBRARY);
		return -1;
	}
	(void)snprintf(settings, sizeof(settings),
		       "%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%x:", server->secrets[SOCKET_COOKIE],
		       server->secrets[REQUEST_SECRET], server->secrets[REPLY_SECRET], measures);
	recorder_setenv(recorder, INSTRUMENT_VARIABLE, settings);
	recorder_append_env(recorder, "LD_AUDIT", auditor);
	recorder_watch(recorder, server->socket);
	recorder_watch(recorder, server->bell);
	return 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void *analyse(void *context)
{
	struct analysis *analysis = context;

	analysis->problem = analysis->problem ?: loadable_plan(&analysis->module, analysis->choice);
	__atomic_store_n(&analysis->is_over, true, __ATOMIC_RELEASE);
	eventfd_write(analysis->bell, 1);
	return NULL;
}

static struct analysis *begin_analysis(struct server *server, int fd, const char *name)
{
	struct analysis *analysis = allocate(1, sizeof(*analysis));
	char link[32], path[PATH_MAX] = "";

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!*name && readlink(link, path, sizeof(path) - 1) > 0)
		name = basename(path);
	analysis->choice = server->sites->choice;
	analysis->bell = server->bell;
	analysis->problem = loadable_open(&analysis->module, fd, name);
	analysis->has_thread = !pthread_create(&analysis->thread, NULL, analyse, analysis);
	if (!analysis->has_thread)
		analyse(analysis);
	return analysis;
}

static void end_analysis(struct server *server, uint32_t id)
{
	struct served_module *served = &server->modules.at[id];
	struct analysis *analysis = served->analysis;
	struct loadable *module = &analysis->module;
	uint32_t *sites;

	if (analysis->has_thread)
		pthread_join(analysis->thread, NULL);
	sites = sites_add(server->sites, module, analysis->problem);
	if (sites) {
		served->image = trampolines_make(&module->binary, &module->plan, sites);
		served->image->module = id;
	}
	served->name = module->name;
	served->analysis = NULL;
	module->name = NULL;
	loadable_close(module);
	free(analysis);
	free(sites);
}

static void add_waiter(struct server *server, int *fds, const char *name)
{
	struct stat identity;
	uint32_t id = 0;

	if (fds[1] < 0 || fstat(fds[0], &identity))
		return;
	while (id < server->modules.count &&
	       !is_same_file(&server->modules.at[id].identity, &identity))
		id++;
	if (id == server->modules.count)
		*vector_add(&server->modules) = (struct served_module){
			.identity = identity,
			.analysis = begin_analysis(server, fds[0], name),
		};
	*vector_add(&server->waiters) = (struct waiter){ id, fds[1] };
	fds[1] = -1;
}

/* Each process gets a copy, so that none can change what another runs. */
static void send_image(struct server *server, const struct image *image, int socket)
{
	int fd = memfd_create("atrace-trampolines", MFD_CLOEXEC);

	if (fd >= 0 && write(fd, image, image_size(image)) == (ssize_t)image_size(image))
		message_send(socket, &server->secrets[REPLY_SECRET], sizeof(uint64_t), &fd, 1,
			     MSG_DONTWAIT);
	else
		recorder_note(server->sites->recorder,
			      "%s is not instrumented: no memory for its trampolines",
			      server->modules.at[image->module].name);
	if (fd >= 0)
		close(fd);
}

static void answer_waiters(struct server *server)
{
	size_t kept = 0;

	vector_for_each(waiter, &server->waiters) {
		const struct served_module *module = &server->modules.at[waiter->module];

		if (module->analysis &&
		    !__atomic_load_n(&module->analysis->is_over, __ATOMIC_ACQUIRE)) {
			server->waiters.at[kept++] = *waiter;
			continue;
		}
		if (module->analysis)
			end_analysis(server, waiter->module);
		if (module->image)
			send_image(server, module->image, waiter->socket);
		close(waiter->socket);
	}
	server->waiters.count = kept;
}

static void take_report(struct server *server, const struct request *request)
{
	const struct served_module *module;

	if (request->module >= server->modules.count || !server->modules.at[request->module].image)
		return;
	module = &server->modules.at[request->module];
	if (request->kind == REQUEST_PLACED)
		*vector_add(&server->placements) =
			(struct placement){ request->pid, request->module, request->bias,
					    request->area };
	else
		recorder_note(server->sites->recorder, "%s is not instrumented: %s", module->name,
			      request->error == ENOEXEC ?
				      "its code in memory differs from its file" :
				      strerror(request->error));
}

static void take_request(struct server *server, struct request *request, int *fds)
{
	if (request->kind == REQUEST_COST) {
		if (!server->cost_ps || request->cost_ps < server->cost_ps)
			server->cost_ps = request->cost_ps;
	} else if (request->kind == REQUEST_IMAGE) {
		request->name[sizeof(request->name) - 1] = '\0';
		add_waiter(server, fds, request->name);
	} else {
		take_report(server, request);
	}
}

void server_serve(struct server *server)
{
	struct request request;
	int fds[MESSAGE_FDS];
	eventfd_t rings;

	for (int i = 0; i < REQUESTS_A_TURN; i++) {
		ssize_t length = message_receive(server->socket, &request, sizeof(request), fds,
						 MSG_DONTWAIT);

		if (length < 0)
			break;
		if (length == sizeof(request) && request.secret == server->secrets[REQUEST_SECRET])
			take_request(server, &request, fds);
		message_close(fds);
	}
	eventfd_read(server->bell, &rings);
	answer_waiters(server);
}

/* A child of a fork has its parent's trampolines, and has reported none. */
void server_original_pc(const struct server *server, pid_t pid, uint64_t *pc, uint64_t *sp)
{
	const struct placement *found = NULL;
	const struct image_row *row;

	for (size_t i = server->placements.count; i--;) {
		const struct placement *placement = &server->placements.at[i];

		if (*pc - placement->area >= server->modules.at[placement->module].image->code_size)
			continue;
		if (!found || placement->pid == (uint32_t)pid)
			found = placement;
		if (placement->pid == (uint32_t)pid)
			break;
	}
	if (!found)
		return;
	row = image_row_at(server->modules.at[found->module].image, *pc - found->area);
	*pc = found->bias + row->address;
	*sp += row->depth;
}

void server_close(struct server *server)
{
	vector_for_each(waiter, &server->waiters)
		close(waiter->socket);
	vector_for_each(module, &server->modules) {
		if (module->analysis)
			end_analysis(server, module - server->modules.at);
		free(module->name);
		free(module->image);
	}
	free(server->modules.at);
	free(server->waiters.at);
	free(server->placements.at);
	if (server->bell >= 0)
		close(server->bell);
	if (server->socket >= 0)
		close(server->socket);
}
