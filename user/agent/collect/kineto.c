// SPDX-License-Identifier: MIT
#include "kineto.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "atrace/collect/protocol.h"
#include "common/array.h"
#include "common/log.h"
#include "kineto_socket.h"
#include "lib/clock.h"

#define MAX_CLIENTS_PER_USER 1024
#define FORGET_NS (120 * NSEC_PER_SEC)
#define LONGEST_POLL_MS 60000
#define TAKEN_WITHIN_NS (100 * NSEC_PER_MSEC)
/* The rest of the send buffer is for the replies that matter. */
#define MAX_UNREAD_BYTES (64 << 10)
#define SETTLING_NS ((KINETO_DEFAULT_POLL_MS + 500) * NSEC_PER_MSEC)

struct kineto_client {
	LIST_ENTRY(kineto_client) link;
	pid_t pid, inner_pid;
	uid_t uid;
	uint64_t polled_ns;
	int poll_ms;
	bool idle;
	bool may_lag;
	const void *asker; /* whose trace it has been offered */
	json_t *offer; /* until it is delivered */
	int idle_polls; /* in a row, since then */
};

static void withdraw(struct kineto_client *client)
{
	/* Its trace is over, and the next need not wait for a poll that says so. */
	client->idle |= !client->offer;
	json_decref(client->offer);
	client->offer = NULL;
	client->asker = NULL;
	client->idle_polls = 0;
}

static void forget(struct kineto_client *client)
{
	LIST_REMOVE(client, link);
	withdraw(client);
	free(client);
}

static struct kineto_client *find(const struct kineto *kineto, int64_t pid)
{
	struct kineto_client *client;

	LIST_FOREACH(client, &kineto->clients, link) {
		if (client->pid == pid)
			break;
	}
	return client;
}

static struct kineto_client *admit(struct kineto *kineto, const struct ucred *sender)
{
	struct kineto_client *client, *next;
	uint64_t now_ns = monotonic_ns();
	int same_user = 0;

	for (client = LIST_FIRST(&kineto->clients); client; client = next) {
		next = LIST_NEXT(client, link);
		if (client->pid == sender->pid || now_ns - client->polled_ns > FORGET_NS)
			forget(client);
		else
			same_user += client->uid == sender->uid;
	}
	client = same_user < MAX_CLIENTS_PER_USER ? calloc(1, sizeof(*client)) : NULL;
	if (client) {
		*client = (struct kineto_client){ .pid = sender->pid, .uid = sender->uid };
		LIST_INSERT_HEAD(&kineto->clients, client, link);
	}
	return client;
}

static struct kineto_client *note_poll(struct kineto *kineto,
				       const struct kineto_datagram *datagram)
{
	struct kineto_client *client = find(kineto, datagram->sender.pid);
	uint64_t now_ns = monotonic_ns();

	if (!client || client->uid != datagram->sender.uid)
		client = admit(kineto, &datagram->sender);
	if (!client)
		return NULL;
	client->poll_ms = client->polled_ns ? MIN((now_ns - client->polled_ns) / NSEC_PER_MSEC,
						  LONGEST_POLL_MS) :
					      KINETO_DEFAULT_POLL_MS;
	client->polled_ns = now_ns;
	client->inner_pid = datagram->message.pid;
	client->idle = datagram->message.idle;
	if (client->asker && !client->offer)
		client->idle_polls = client->idle ? client->idle_polls + 1 : 0;
	return client;
}

static bool reply(struct kineto_listener *listener, const struct kineto_datagram *datagram,
		  const void *payload, size_t size)
{
	listener->replied_ns = monotonic_ns();
	return kineto_socket_reply(listener->fd, listener->folder, datagram, payload, size);
}

static void serve(void *context)
{
	static const int32_t processes_on_gpu = 1;
	struct kineto_listener *listener = context;
	struct kineto_client *client = NULL;
	struct kineto_datagram datagram;
	const char *config;

	if (!kineto_socket_receive(listener->fd, &datagram))
		return;
	if (datagram.message.is_poll)
		client = note_poll(listener->kineto, &datagram);
	if (client && client->idle && client->offer) {
		config = json_member_text(client->offer, "config");
		if (reply(listener, &datagram, config, strlen(config))) {
			json_decref(client->offer);
			client->offer = NULL;
		}
	} else if (client && client->may_lag) {
		client->may_lag = false;
	} else if (kineto_socket_unread(listener->fd) < MAX_UNREAD_BYTES) {
		reply(listener, &datagram, &processes_on_gpu,
		      datagram.message.is_poll ? 0 : sizeof(processes_on_gpu));
	}
}

/*
 * A client that gave up on a reply takes it for the answer to its next poll, and so would hear
 * everything a poll late for ever. One poll with no answer lets it catch up, and harms no other.
 */
void kineto_check_for_lag(struct kineto *kineto)
{
	struct kineto_client *client;

	for (size_t i = 0; i < ARRAY_SIZE(kineto->listeners); i++) {
		struct kineto_listener *listener = &kineto->listeners[i];

		if (!listener->replied_ns ||
		    monotonic_ns() - listener->replied_ns < TAKEN_WITHIN_NS)
			continue;
		listener->replied_ns = 0;
		if (!kineto_socket_unread(listener->fd))
			continue;
		LIST_FOREACH(client, &kineto->clients, link)
			client->may_lag = true;
	}
}

static void open_listeners(struct kineto *kineto)
{
	for (size_t i = 0; i < ARRAY_SIZE(kineto->listeners); i++) {
		struct kineto_listener *listener = &kineto->listeners[i];

		if (!listener->wanted || listener->source)
			continue;
		listener->fd = kineto_socket_open(listener->folder);
		if (listener->fd < 0) {
			log_message(listener->folder ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
				    "cannot listen for PyTorch in %s: %s",
				    listener->folder ?: "the abstract namespace",
				    strerror(-listener->fd));
			continue;
		}
		listener->source = loop_add(kineto->loop, listener->fd, serve, listener);
		if (listener->source) {
			kineto->listening_ns = monotonic_ns();
		} else {
			kineto_socket_close(listener->fd, listener->folder);
			listener->fd = -ENOMEM;
		}
	}
}

void kineto_start(struct kineto *kineto, struct loop *loop, const char *folder)
{
	const char *chosen = getenv("KINETO_IPC_SOCKET_DIR");

	kineto->loop = loop;
	kineto->listeners[0] = (struct kineto_listener){
		.kineto = kineto,
		.wanted = true,
		.folder = chosen && *chosen ? chosen : NULL,
	};
	kineto->listeners[1] = (struct kineto_listener){
		.kineto = kineto,
		.wanted = folder && strcmp(folder, chosen ?: "") != 0,
		.folder = folder,
	};
	open_listeners(kineto);
}

void kineto_stop(struct kineto *kineto)
{
	for (struct kineto_client *client = LIST_FIRST(&kineto->clients), *next; client;
	     client = next) {
		next = LIST_NEXT(client, link);
		forget(client);
	}
	for (size_t i = 0; i < ARRAY_SIZE(kineto->listeners); i++) {
		struct kineto_listener *listener = &kineto->listeners[i];

		if (listener->source)
			kineto_socket_close(listener->fd, listener->folder);
		loop_remove(listener->source);
	}
}

static const char *find_obstacle(const struct kineto *kineto)
{
	const struct kineto_listener *first = &kineto->listeners[0];

	if (first->source || kineto->listeners[1].source)
		return "";
	if (!first->wanted)
		return "PyTorch tracing is off on this host ([collect] kineto)";
	if (first->fd == -EADDRINUSE)
		return "another daemon, such as dynolog, has PyTorch's socket: stop it, or set "
		       "[collect] kineto_dir and give jobs that as KINETO_IPC_SOCKET_DIR";
	return "the agent cannot listen for PyTorch; its log says why";
}

json_t *kineto_describe(struct kineto *kineto, const void *asker, const json_t *pids)
{
	json_t *clients = json_array();
	const json_t *pid;
	size_t i;

	if (*find_obstacle(kineto))
		open_listeners(kineto);
	json_array_foreach(pids, i, pid) {
		const struct kineto_client *client = find(kineto, json_integer_value(pid));

		if (client && monotonic_ns() - client->polled_ns <= FORGET_NS)
			json_array_append_new(
				clients,
				json_pack("{s:i, s:i, s:i, s:b, s:i}", "pid", client->pid,
					  "inner_pid", client->inner_pid, "poll_ms",
					  client->poll_ms, "busy", client->asker || !client->idle,
					  "idle_polls",
					  client->asker == asker ? client->idle_polls : 0));
	}
	return json_pack("{s:o, s:b, s:s}", "clients", clients, "settled",
			 monotonic_ns() - kineto->listening_ns > SETTLING_NS, "problem",
			 find_obstacle(kineto));
}

void kineto_offer(struct kineto *kineto, const void *asker, json_t *offer)
{
	struct kineto_client *client = find(kineto, json_member_integer(offer, "pid"));

	if (!client || client->asker || client->uid != json_member_integer(offer, "uid"))
		return;
	client->asker = asker;
	client->offer = json_incref(offer);
}

void kineto_withdraw(struct kineto *kineto, const void *asker)
{
	struct kineto_client *client;

	LIST_FOREACH(client, &kineto->clients, link) {
		if (client->asker == asker)
			withdraw(client);
	}
}
