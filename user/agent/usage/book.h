/* SPDX-License-Identifier: MIT */
/* The accounts that are being charged, between one commit and the next. */
#ifndef USAGE_BOOK_H
#define USAGE_BOOK_H

#include <stddef.h>

#include "store.h"

struct book {
	struct database *database;
	struct account **accounts; /* by key */
	size_t count;
};

struct account_holder {
	int64_t lease;
	int64_t uid;
	const char *job; /* "" to take it from the cgroup */
	const char *cgroup;
	const char *command;
};

/*
 * Finds an account, or opens it where the store left it. NULL if that cannot be
 * known, or too many await a store that is in trouble. Valid until the next commit.
 */
struct account *book_account(struct book *book, const char *key,
			     const struct account_holder *holder);
/* NULL unless it is open. */
struct account *book_find(const struct book *book, const char *key);
/* Charges @amounts for the time from @from_ns to @until_ns, and moves the cursor's time there. */
void account_charge(struct account *account, int64_t from_ns, int64_t until_ns,
		    const struct amounts *amounts);

/* Stores the charges and commits the transaction that the caller began. On failure they wait. */
int book_commit(struct book *book);
void book_close(struct book *book);

#endif
