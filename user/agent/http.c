// SPDX-License-Identifier: MIT
/*
 * The network listener. It has a thread of its own, so that a scrape never delays
 * sampling. Scrapes that wait together share one page, so a crowd costs little more
 * time and memory than one client, and yet no page is older than its request.
 */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/api/remote.h"
#include "agent/listener.h"
#include "agent/prometheus.h"
#include "agent/tls.h"
#include "common/array.h"
#include "common/log.h"
#include "lib/clock.h"

#define MAX_CONNECTIONS 256U
#define MAX_CONNECTIONS_PER_ADDRESS 128U
#define IDLE_TIMEOUT_S 20U
/* Bounds a request's line and headers together. */
#define CONNECTION_MEMORY ((size_t)16 * 1024)
/* Scrapes usually come many seconds apart, and their buffers need not be held in between. */
#define REST_AFTER_NS NSEC_PER_SEC
#define MAX_IDLE_TURNS 8
#define HANDSHAKE_PATIENCE_MS 50
#define NICENESS 10
#define API_PREFIX "/v1/"
#define SETTING_SIZE 256

struct http_settings {
	char listen[SETTING_SIZE];
	char certificate[SETTING_SIZE];
	char key[SETTING_SIZE];
	char tokens[SETTING_SIZE];
};

struct http_server {
	struct http_settings settings;
	struct MHD_Daemon *daemon;
	pthread_t thread;
	bool has_thread;
	atomic_bool stopping;
	int wake_fd;
	struct prometheus *exporter;
	struct MHD_Response *page; /* for this turn of the thread's loop */
	uint64_t rest_ns; /* when to give the buffers back; 0 once that is done */
	unsigned int open_requests;
	struct api_remote *remote; /* NULL without tokens */
};

static enum MHD_Result refuse_with(struct MHD_Connection *connection, unsigned int status,
				   const char *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/* In the same form as the API's refusals. */
#define refuse(connection, status, literal) \
	refuse_with(connection, status, "{\"error\": \"" literal "\"}\n")

/* NULL, having said why, if it fails. */
static struct MHD_Response *render_page(struct prometheus *exporter)
{
	struct MHD_Response *page = NULL;
	struct text body = { 0 };
	int err = prometheus_render(exporter, &body);

	if (!err)
		page = MHD_create_response_from_buffer(body.length, body.data,
						       MHD_RESPMEM_MUST_FREE);
	if (!page) {
		log_error("cannot serve /metrics: %s", strerror(err ? -err : ENOMEM));
		text_free(&body);
		return NULL;
	}
	MHD_add_response_header(page, MHD_HTTP_HEADER_CONTENT_TYPE, PROMETHEUS_CONTENT_TYPE);
	return page;
}

static enum MHD_Result serve_metrics(struct http_server *server, struct MHD_Connection *connection)
{
	if (!server->page)
		server->page = render_page(server->exporter);
	if (!server->page)
		return refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
			      "the metrics cannot be read; the agent's log says why");
	return MHD_queue_response(connection, MHD_HTTP_OK, server->page);
}

/* Nothing of a request's body is read before its sender is known. */
static enum MHD_Result begin_request(struct http_server *server, struct MHD_Connection *connection,
				     const char *path, const char *method, void **state)
{
	const char *authorization = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
								MHD_HTTP_HEADER_AUTHORIZATION);
	struct token_holder holder = { .role = TOKEN_SCRAPE };

	if (server->remote && !tokens_identify(authorization, &holder))
		return refuse(connection, MHD_HTTP_UNAUTHORIZED, "the token is missing or unknown");

	if (!strncmp(path, API_PREFIX, strlen(API_PREFIX))) {
		if (!server->remote)
			return refuse(connection, MHD_HTTP_FORBIDDEN,
				      "remote requests are off until [http] has tokens");
		if (holder.role == TOKEN_SCRAPE)
			return refuse(connection, MHD_HTTP_FORBIDDEN,
				      "this token may only read /metrics");
		*state = api_remote_begin(server->remote, &holder, connection, method, path);
		return *state ? api_request_answer(*state) : MHD_NO;
	}

	if (strcmp(path, "/metrics") != 0)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "the metrics are at /metrics");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "/metrics takes GET");
	/* The first call brings only the headers; answering it would end keep-alive. */
	*state = server;
	return MHD_YES;
}

/* @state is NULL at first, then the server for a scrape, or else the API's request. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
				      const char *path, const char *method, const char *version,
				      const char *upload, size_t *upload_size, void **state)
{
	struct http_server *server = context;
	enum MHD_Result result;

	(void)version;
	if (!*state) {
		result = begin_request(server, connection, path, method, state);
		server->open_requests += *state != NULL;
		return result;
	}
	if (*state != server)
		return api_request_continue(*state, upload, upload_size);
	/* A GET has no use for a body: hang up. */
	return *upload_size ? MHD_NO : serve_metrics(server, connection);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
			enum MHD_RequestTerminationCode why)
{
	struct http_server *server = context;

	(void)connection, (void)why;
	server->open_requests -= *state != NULL;
	if (*state && *state != server)
		api_request_free(*state);
	*state = NULL;
}

static void take_turn(struct http_server *server)
{
	MHD_run(server->daemon);
	/* Connections that still send it hold references of their own. */
	if (server->page) {
		MHD_destroy_response(server->page);
		server->page = NULL;
		server->rest_ns = monotonic_ns() + REST_AFTER_NS;
	} else if (server->rest_ns && monotonic_ns() >= server->rest_ns) {
		server->rest_ns = 0;
		prometheus_rest(server->exporter);
		malloc_trim(0);
	}
}

static int patience_ms(const struct http_server *server)
{
	int until_rest = server->rest_ns ? milliseconds_until(server->rest_ns) : INT_MAX;
	MHD_UNSIGNED_LONG_LONG timeout_ms;

	if (MHD_get_timeout(server->daemon, &timeout_ms) != MHD_YES)
		return until_rest;
	return (int)MIN(timeout_ms, (MHD_UNSIGNED_LONG_LONG)until_rest);
}

static void *serve(void *context)
{
	struct http_server *server = context;
	struct pollfd sources[] = {
		{ server->wake_fd, POLLIN, 0 },
		{ MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN,
		  0 },
	};
	unsigned int idle_turns = 0;

	/* On Linux this is the thread's own, and lets sampling preempt it on a shared core. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	while (!server->stopping) {
		int timeout_ms = patience_ms(server);
		eventfd_t count;

		/* The library claims to have work all the while that it waits in a TLS handshake. */
		idle_turns = timeout_ms || server->open_requests ? 0 : idle_turns + 1;
		if (idle_turns > MAX_IDLE_TURNS)
			timeout_ms = HANDSHAKE_PATIENCE_MS;
		if (poll(sources, ARRAY_SIZE(sources), timeout_ms) > 0)
			idle_turns = 0;
		if (sources[0].revents)
			eventfd_read(server->wake_fd, &count);
		take_turn(server);
	}
	return NULL;
}

/* It blocks every signal, which leaves them to the main loop. */
static bool start_thread(struct http_server *server)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	server->has_thread = !pthread_create(&server->thread, NULL, serve, server);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return server->has_thread;
}

static void stop_thread(struct http_server *server)
{
	if (!server->has_thread)
		return;
	server->stopping = true;
	eventfd_write(server->wake_fd, 1);
	pthread_join(server->thread, NULL);
	/* Sends the replies that the parts gave as they stopped. */
	take_turn(server);
}

static struct MHD_Daemon *start_daemon(struct http_server *server, int fd)
{
	bool tls = server->settings.certificate[0];
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL },
		{ MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_ADDRESS, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, server },
		{ tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, tls_present },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};
	unsigned int flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;

	return MHD_start_daemon(tls ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, handle_request,
				server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

static int read_settings(struct ini_file *config, struct http_settings *settings)
{
#define SETTING(name, type) \
	{ \
#name, type, offsetof(struct http_settings, name), .max = SETTING_SIZE \
	}
	static const struct ini_key keys[] = {
		SETTING(listen, INI_TEXT),
		SETTING(certificate, INI_PATH),
		SETTING(key, INI_PATH),
		SETTING(tokens, INI_PATH),
		{ 0 },
	};
#undef SETTING
	const char *lack = NULL;

	if (config_read(config, "http", keys, settings))
		return -EINVAL;
	if (!settings->certificate[0] != !settings->key[0])
		lack = "both certificate and key, or neither";
	else if (settings->tokens[0] && !settings->certificate[0])
		lack = "a certificate and a key, or its tokens would travel in the clear";
	if (lack)
		log_error("%s: [http] needs %s", config->name, lack);
	return lack ? -EINVAL : 0;
}

/* A token is revoked even if the new certificate is bad. */
static int load_credentials(const struct http_settings *settings)
{
	int err = settings->tokens[0] ? tokens_load(settings->tokens) : 0;

	if (settings->certificate[0] && tls_load(settings->certificate, settings->key))
		return -EINVAL;
	return err;
}

static void reload(struct agent *agent)
{
	if (!agent->http->settings.certificate[0])
		return;
	if (load_credentials(&agent->http->settings))
		log_warning("what was loaded from that file before stays in use");
	else
		log_info("reloaded the certificate and tokens");
}

static int prepare(struct agent *agent)
{
	struct http_server *server = calloc(1, sizeof(*server));

	agent->http = server;
	if (!server)
		return agent_out_of_memory();
	server->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (server->wake_fd < 0)
		return agent_out_of_memory();
	strcpy(server->settings.listen, DEFAULT_LISTEN); /* NOLINT: a short constant */
	if (read_settings(&agent->config, &server->settings) || load_credentials(&server->settings))
		return -EINVAL;
	if (server->settings.tokens[0]) {
		server->remote = api_remote_new(agent->api, agent->loop, server->wake_fd);
		if (!server->remote)
			return agent_out_of_memory();
	}
	server->exporter = prometheus_new(agent->host, agent->dcgm);
	return server->exporter ? 0 : agent_out_of_memory();
}

static int open_to_clients(struct agent *agent)
{
	struct http_server *server = agent->http;
	int fd = listener_open(agent->options.listen ?: server->settings.listen);

	if (fd < 0)
		return fd;
	server->daemon = start_daemon(server, fd);
	if (!server->daemon)
		close(fd);
	if (!server->daemon || !start_thread(server)) {
		log_error("cannot start the HTTP server: out of memory or threads");
		return -ENOMEM;
	}
	if (!server->remote && !listener_on_loopback(fd))
		log_warning("whoever reaches this host can read /metrics; set tokens in [http]");
	listener_announce(fd);
	return 0;
}

static void close_to_clients(struct agent *agent)
{
	api_remote_close(agent->http->remote);
}

/* By now the parts have answered what they deferred, as the library insists. */
static void dismantle(struct agent *agent)
{
	struct http_server *server = agent->http;

	if (!server)
		return;
	stop_thread(server);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	api_remote_free(server->remote);
	prometheus_free(server->exporter);
	if (server->wake_fd >= 0)
		close(server->wake_fd);
	tokens_unload();
	tls_unload();
	free(server);
}

const struct agent_part http_part = { .start = prepare, .stop = dismantle, .reload = reload };
const struct agent_part http_open_part = { .start = open_to_clients, .stop = close_to_clients };
