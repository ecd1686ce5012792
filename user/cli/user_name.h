/* SPDX-License-Identifier: MIT */
#ifndef CLI_USER_NAME_H
#define CLI_USER_NAME_H

#include <jansson.h>
#include <pwd.h>

#include "common/table.h"

/* A cell with the user's name, else the number; an empty one if @uid is null. */
static inline void table_add_user(struct table *table, const json_t *uid)
{
	const struct passwd *user = json_is_integer(uid) ? getpwuid(json_integer_value(uid)) : NULL;

	if (json_is_integer(uid) && !user)
		table_addf(table, "%lld", json_integer_value(uid));
	else
		table_add(table, user ? user->pw_name : "");
}

#endif
