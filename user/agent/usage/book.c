// SPDX-License-Identifier: MIT
#include "book.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/cgroup_fs.h"
#include "common/identity.h"
#include "common/lower_bound.h"

#define MAX_OPEN_ACCOUNTS 16384

static const struct amounts nothing = { .peak_memory = -1 };

static const char *key_at(const void *book, size_t index)
{
	return ((const struct book *)book)->accounts[index]->key;
}

struct account *book_find(const struct book *book, const char *key)
{
	size_t place = lower_bound(book, book->count, key, key_at);

	return place < book->count && !strcmp(book->accounts[place]->key, key) ?
		       book->accounts[place] :
		       NULL;
}

static void free_account(struct account *account)
{
	free(account->job);
	free(account->cgroup);
	free(account->command);
	free(account);
}

static char *copy_if_known(const char *text)
{
	return *text ? strdup(text) : NULL;
}

/* A cgroup that was made for one job would total nothing, so it counts as its parent. */
static char *copy_lasting_cgroup(const char *cgroup)
{
	const char *made = strstr(cgroup, "/" JOB_CGROUP_PREFIX);

	return made ? strndup(cgroup, MAX(made - cgroup, 1)) : copy_if_known(cgroup);
}

static struct account *open_account(struct book *book, const char *key,
				    const struct account_holder *holder)
{
	struct account *account = calloc(1, sizeof(*account));
	char job[IDENTITY_JOB_SIZE];

	if (!account)
		return NULL;
	memcpy(account->key, key, strnlen(key, sizeof(account->key) - 1));
	account->lease = holder->lease;
	account->uid = holder->uid;
	account->job =
		copy_if_known(*holder->job ? holder->job : identity_job(holder->cgroup, job));
	account->cgroup = copy_lasting_cgroup(holder->cgroup);
	account->command = copy_if_known(holder->command);
	account->pending = nothing;

	database_begin(book->database);
	usage_store_resume(book->database, key, &account->cursor);
	if (database_commit(book->database)) {
		free_account(account);
		return NULL;
	}
	return account;
}

struct account *book_account(struct book *book, const char *key,
			     const struct account_holder *holder)
{
	size_t place = lower_bound(book, book->count, key, key_at);
	struct account **accounts, *account = book_find(book, key);

	if (account || book->count == MAX_OPEN_ACCOUNTS)
		return account;
	accounts = reallocarray(book->accounts, book->count + 1, sizeof(void *));
	if (!accounts)
		return NULL;
	book->accounts = accounts;
	account = open_account(book, key, holder);
	if (account) {
		memmove(accounts + place + 1, accounts + place,
			(book->count++ - place) * sizeof(void *));
		accounts[place] = account;
	}
	return account;
}

void account_charge(struct account *account, int64_t from_ns, int64_t until_ns,
		    const struct amounts *amounts)
{
	struct amounts *pending = &account->pending;

	if (!account->changed)
		account->pending_from_ns = from_ns;
	account->changed = true;
	account->cursor.until_ns = until_ns;
	pending->held_ns += amounts->held_ns;
	pending->measured_ns += amounts->measured_ns;
	pending->busy_ns += amounts->busy_ns;
	pending->metered_ns += amounts->metered_ns;
	pending->energy_uj += amounts->energy_uj;
	pending->errors += amounts->errors;
	pending->peak_memory = MAX(pending->peak_memory, amounts->peak_memory);
}

int book_commit(struct book *book)
{
	size_t kept = 0;
	int err;

	for (size_t i = 0; i < book->count; i++) {
		if (book->accounts[i]->changed)
			usage_store_charge(book->database, book->accounts[i]);
	}
	err = database_commit(book->database);
	if (err)
		return err;

	/* One that was not charged since the last commit is over, or can be resumed. */
	for (size_t i = 0; i < book->count; i++) {
		struct account *account = book->accounts[i];

		if (!account->changed) {
			free_account(account);
			continue;
		}
		account->changed = false;
		account->pending = nothing;
		book->accounts[kept++] = account;
	}
	book->count = kept;
	return 0;
}

void book_close(struct book *book)
{
	for (size_t i = 0; i < book->count; i++)
		free_account(book->accounts[i]);
	free(book->accounts);
	if (book->database)
		database_close(book->database);
}
