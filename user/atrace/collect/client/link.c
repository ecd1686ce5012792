// SPDX-License-Identifier: MIT
#include "atrace/collect/client/link.h"

#include <pwd.h>
#include <unistd.h>

#include "atrace/collect/files.h"
#include "atrace/model/memory.h"
#include "client/address.h"
#include "lib/clock.h"
#include "lib/run_dir.h"

#define SITE_AUTHORITY "/etc/asicmon/authority.pem"
#define TOKEN_SIZE 512
#define STORE_TIMEOUT_MS 310000

void append_user_folder(struct text *path, const char *variable, const char *fallback)
{
	const char *folder = getenv(variable), *home = getenv("HOME");
	const struct passwd *account = home ? NULL : getpwuid(geteuid());

	if (folder && *folder == '/')
		text_printf(path, "%s/atrace", folder);
	else
		text_printf(path, "%s/%s/atrace", account ? account->pw_dir : home ?: "", fallback);
}

static bool is_this_host(const char *host)
{
	char own[HOST_NAME_MAX + 1] = "";
	size_t length = strlen(host);

	gethostname(own, sizeof(own) - 1);
	return !strcmp(host, "localhost") ||
	       (!strncmp(host, own, length) && (!own[length] || own[length] == '.'));
}

void link_address(const char *host, int port, char address[ADDRESS_SIZE])
{
	if (strchr(strrchr(host, ']') ?: host, ':'))
		snprintf(address, ADDRESS_SIZE, "%s", host);
	else if (is_this_host(host))
		address[0] = '\0';
	else
		snprintf(address, ADDRESS_SIZE, "%s:%d", host, port);
}

static int read_token(char token[TOKEN_SIZE], struct problem *problem)
{
	struct text path = { 0 };
	const char *start;
	FILE *file;

	append_user_folder(&path, "XDG_CONFIG_HOME", ".config");
	text_append(&path, "/token");
	snprintf(token, TOKEN_SIZE, "%s", getenv("ATRACE_TOKEN") ?: "");
	file = *token ? NULL : fopen(whole_text(&path), "re");
	if (file) {
		token[fread(token, 1, TOKEN_SIZE - 1, file)] = '\0';
		fclose(file);
	}
	start = token + strspn(token, "\xef\xbb\xbf \t\r\n");
	memmove(token, start, strlen(start) + 1);
	token[strcspn(token, " \t\r\n")] = '\0';
	if (!*token)
		refuse(problem, PROBLEM_FORBIDDEN,
		       "another host needs a token: set ATRACE_TOKEN, or put it in %s",
		       whole_text(&path));
	text_free(&path);
	return *token ? 0 : -1;
}

static int add_token(struct link *link, struct problem *problem)
{
	static char token[TOKEN_SIZE];
	char header[TOKEN_SIZE + 32];

	if (!*token && read_token(token, problem))
		return -1;
	snprintf(header, sizeof(header), "Authorization: Bearer %s", token);
	link->headers = curl_slist_append(link->headers, header);
	return 0;
}

static int no_local_agent(struct problem *problem)
{
	return fail(problem, "no agent is running in %s: start asicmond, or set ASICMON_RUN_DIR",
		    run_dir_default());
}

static int use_socket(struct link *link, struct problem *problem)
{
	struct sockaddr_un address;

	link->run_dir = agent_address(run_dir_default(), &address);
	if (link->run_dir == -ENOENT)
		return no_local_agent(problem);
	if (link->run_dir < 0)
		return fail(problem, "cannot open %s: %s", run_dir_default(),
			    strerror(-link->run_dir));
	curl_easy_setopt(link->http.curl, CURLOPT_UNIX_SOCKET_PATH, address.sun_path);
	return 0;
}

/* libcurl calls it once the connection stands, just before it sends. */
static int note_sending(void *context, char *remote, char *local, int remote_port, int local_port)
{
	struct link *link = context;

	(void)remote, (void)local, (void)remote_port, (void)local_port;
	link->sent_ns = realtime_ns();
	return CURL_PREREQFUNC_OK;
}

static size_t note_answer(char *line, size_t size, size_t count, void *context)
{
	struct link *link = context;

	(void)line;
	link->answered_ns = link->answered_ns ?: realtime_ns();
	return size * count;
}

int link_open(struct link *link, const char *address, struct problem *problem)
{
	const char *authority = getenv("ATRACE_AUTHORITY");

	*link = (struct link){ .run_dir = -1 };
	snprintf(link->address, sizeof(link->address), "%s", address);
	http_open(&link->http, authority ?: access(SITE_AUTHORITY, R_OK) ? "" : SITE_AUTHORITY);
	link->headers = curl_slist_append(NULL, "Content-Type: application/json");
	link->headers = curl_slist_append(link->headers, "Expect:");
	curl_easy_setopt(link->http.curl, CURLOPT_HTTPHEADER, link->headers);
	/* A proxy would blur the clocks' offsets, and is not for a cluster's own hosts. */
	curl_easy_setopt(link->http.curl, CURLOPT_PROXY, "");
	curl_easy_setopt(link->http.curl, CURLOPT_LOW_SPEED_TIME, 0L);
	curl_easy_setopt(link->http.curl, CURLOPT_CONNECTTIMEOUT, 0L);
	curl_easy_setopt(link->http.curl, CURLOPT_PREREQFUNCTION, note_sending);
	curl_easy_setopt(link->http.curl, CURLOPT_PREREQDATA, link);
	curl_easy_setopt(link->http.curl, CURLOPT_HEADERFUNCTION, note_answer);
	curl_easy_setopt(link->http.curl, CURLOPT_HEADERDATA, link);
	return *address ? add_token(link, problem) : use_socket(link, problem);
}

void link_close(struct link *link)
{
	http_close(&link->http);
	curl_slist_free_all(link->headers);
	close_quietly(link->run_dir);
	free(link->body);
}

void link_prepare(struct link *link, const char *method, const char *path, const json_t *body,
		  int64_t timeout_ms)
{
	char url[ADDRESS_SIZE + 128];

	snprintf(url, sizeof(url), "%s%s%s", link->address[0] ? "https://" : "http://localhost",
		 link->address, path);
	free(link->body);
	link->body = body ? json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
	link->sent_ns = link->answered_ns = 0;
	link->timeout_ms = timeout_ms;
	http_prepare(&link->http, method, url, link->body, link->body ? strlen(link->body) : 0);
	curl_easy_setopt(link->http.curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
}

static void explain_silence(const struct link *link, CURLcode result, struct problem *problem)
{
	const char *error = http_error(&link->http, result);

	if (result == CURLE_OPERATION_TIMEDOUT)
		fail(problem, "no answer within %g s", (double)link->timeout_ms / 1000);
	else if (result == CURLE_COULDNT_CONNECT && !link->address[0])
		no_local_agent(problem);
	else if (result == CURLE_COULDNT_CONNECT)
		fail(problem, "cannot connect: is it up, with asicmond listening on %s?",
		     link->address);
	else if (result == CURLE_PEER_FAILED_VERIFICATION)
		fail(problem, "%s; ATRACE_AUTHORITY names the certificates to trust", error);
	else if (result == CURLE_SSL_CONNECT_ERROR)
		fail(problem, "%s; does its [http] have a certificate?", error);
	else
		fail(problem, "%s", error);
}

json_t *link_conclude(struct link *link, CURLcode result, struct problem *problem)
{
	json_t *reply = result ? NULL : json_loads(whole_text(&link->http.reply), 0, NULL);
	long status = http_status(&link->http);

	if (status == 200 && json_is_object(reply))
		return reply;
	if (result)
		explain_silence(link, result, problem);
	else if (*json_member_text(reply, "error"))
		refuse(problem, status, "%s", json_member_text(reply, "error"));
	else
		refuse(problem, PROBLEM_INVALID, "what answers is no agent (HTTP status %ld)",
		       status);
	json_decref(reply);
	return NULL;
}

json_t *link_call(struct link *link, const char *method, const char *path, const json_t *body,
		  struct problem *problem)
{
	link_prepare(link, method, path, body, STORE_TIMEOUT_MS);
	curl_easy_setopt(link->http.curl, CURLOPT_CONNECTTIMEOUT, 10L);
	return link_conclude(link, curl_easy_perform(link->http.curl), problem);
}
