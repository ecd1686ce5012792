/* SPDX-License-Identifier: MIT */
/* Who a bearer token stands for. Only hashes are kept, so the file holds no secret. */
#ifndef AGENT_TOKENS_H
#define AGENT_TOKENS_H

#include <stdbool.h>
#include <sys/types.h>

#define TOKEN_NAME_SIZE 64

enum token_role {
	TOKEN_SCRAPE = 1,
	TOKEN_USER,
	TOKEN_ADMIN,
};

struct token_holder {
	char name[TOKEN_NAME_SIZE];
	enum token_role role;
	uid_t uid; /* for a user or an administrator, as is @gid */
	gid_t gid;
};

/* Puts the file's tokens in force. If it has a mistake, says which and changes nothing. */
int tokens_load(const char *path);
void tokens_unload(void);
/* @authorization is that header's value, or NULL. Any thread may ask. */
bool tokens_identify(const char *authorization, struct token_holder *holder);

#endif
