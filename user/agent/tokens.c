// SPDX-License-Identifier: MIT
#include "agent/tokens.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/ini_file.h"
#include "common/log.h"
#include "common/parse.h"

#define DIGEST_SIZE 32
#define NO_GROUP 65534

struct digest {
	bool given;
	unsigned char bytes[DIGEST_SIZE];
};

struct token {
	struct token *next;
	struct token_holder holder;
	struct digest digest;
	char user[64];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct token *in_force;

static bool parse_role(const char *name, void *field)
{
	enum token_role *role = field;

	if (!strcmp(name, "scrape"))
		*role = TOKEN_SCRAPE;
	else if (!strcmp(name, "user"))
		*role = TOKEN_USER;
	else if (!strcmp(name, "admin"))
		*role = TOKEN_ADMIN;
	return *role;
}

static bool parse_digest(const char *hex, void *field)
{
	const gnutls_datum_t text = { (unsigned char *)hex, strlen(hex) };
	struct digest *digest = field;
	size_t size = DIGEST_SIZE;

	digest->given = !gnutls_hex_decode(&text, digest->bytes, &size) && size == DIGEST_SIZE;
	return digest->given;
}

static bool resolve_user(struct token *token)
{
	const struct passwd *account = getpwnam(token->user);
	int64_t uid = geteuid();

	if (!account && token->user[0] && parse_integer(token->user, 0, UINT32_MAX - 1, &uid))
		return false;
	if (!account)
		account = getpwuid(uid);
	token->holder.uid = account ? account->pw_uid : (uid_t)uid;
	token->holder.gid = account ? account->pw_gid : NO_GROUP;
	return true;
}

static const char *find_flaw(const struct token *token, const struct token *earlier)
{
	if (!token->holder.role || !token->digest.given)
		return "needs both role and sha256";
	if (token->holder.role == TOKEN_USER && !token->user[0])
		return "has the role user, and so needs user = NAME";
	if (token->holder.role == TOKEN_SCRAPE && token->user[0])
		return "has the role scrape, which takes no user";
	for (; earlier; earlier = earlier->next) {
		if (!memcmp(earlier->digest.bytes, token->digest.bytes, DIGEST_SIZE))
			return "has the same secret as an earlier token";
	}
	return NULL;
}

static void add_token(struct ini_file *file, struct ini_section *section, struct token **list)
{
	static const struct ini_key keys[] = {
		{ "role", INI_CUSTOM, offsetof(struct token, holder.role),
		  .takes = "scrape, user or admin", .parse = parse_role },
		{ "user", INI_TEXT, offsetof(struct token, user),
		  .max = sizeof(((struct token *)0)->user) },
		{ "sha256", INI_CUSTOM, offsetof(struct token, digest),
		  .takes = "the 64 hex digits of the secret's hash", .parse = parse_digest },
		{ 0 },
	};
	struct token token = { .next = *list };
	const char *flaw;

	if (!ini_file_apply(file, section, keys, &token))
		return;
	flaw = find_flaw(&token, *list);
	if (flaw) {
		ini_file_mistake(file, section->line, "[%s] %s", section->name, flaw);
		return;
	}
	/* One file may serve a whole fleet, and a directory service may be down. */
	if (token.holder.role != TOKEN_SCRAPE && !resolve_user(&token)) {
		log_warning("%s:%d: [%s] is left out: this host knows no user '%s'", file->name,
			    section->line, section->name, token.user);
		return;
	}
	snprintf(token.holder.name, sizeof(token.holder.name), "%s", section->name);
	*list = malloc(sizeof(token));
	if (*list) {
		**list = token;
	} else {
		*list = token.next;
		file->mistakes.failed = true;
	}
}

static void free_tokens(struct token *list)
{
	while (list) {
		struct token *token = list;

		list = token->next;
		free(token);
	}
}

static void put_in_force(struct token *list)
{
	struct token *previous;

	pthread_mutex_lock(&lock);
	previous = in_force;
	in_force = list;
	pthread_mutex_unlock(&lock);
	free_tokens(previous);
}

static int read_guarded_file(const char *path, struct text *text)
{
	int err = ini_file_read(path, text);
	struct stat status;

	if (err || stat(path, &status)) {
		log_error("cannot read the tokens in %s: %s", path, strerror(err ? -err : errno));
		return -EINVAL;
	}
	if (status.st_mode & (S_IWGRP | S_IWOTH) || (status.st_uid && status.st_uid != geteuid())) {
		log_error("%s must be writable only by root or the agent's user", path);
		return -EINVAL;
	}
	return 0;
}

int tokens_load(const char *path)
{
	struct token *list = NULL;
	struct text text = { 0 };
	struct ini_file file;
	int err = read_guarded_file(path, &text);

	if (err)
		goto free_text;
	if (ini_file_parse(&file, path, &text)) {
		for (struct ini_section *section = file.sections; section; section = section->next)
			add_token(&file, section, &list);
	}
	if (ini_file_ok(&file)) {
		put_in_force(list);
	} else {
		ini_log_mistakes(file.mistakes.failed ? "out of memory" :
							text_string(&file.mistakes));
		free_tokens(list);
		err = -EINVAL;
	}
	ini_file_free(&file);
free_text:
	text_free(&text);
	return err;
}

void tokens_unload(void)
{
	put_in_force(NULL);
}

bool tokens_identify(const char *authorization, struct token_holder *holder)
{
	static const char scheme[] = "Bearer ";
	unsigned char digest[DIGEST_SIZE];
	const char *secret;
	bool found = false;

	if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return false;
	secret = authorization + strlen(scheme);
	secret += strspn(secret, " ");
	/* A script that hashed an unset variable must not open the door to everyone. */
	if (!*secret || gnutls_hash_fast(GNUTLS_DIG_SHA256, secret, strlen(secret), digest))
		return false;

	pthread_mutex_lock(&lock);
	for (const struct token *token = in_force; token; token = token->next) {
		if (!gnutls_memcmp(token->digest.bytes, digest, DIGEST_SIZE)) {
			*holder = token->holder;
			found = true;
		}
	}
	pthread_mutex_unlock(&lock);
	return found;
}
