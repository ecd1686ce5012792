// SPDX-License-Identifier: MIT
#include "atrace/hooks/mpi/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "atrace/hooks/hook.h"

#define MPICH_COMM_WORLD 0x44000000

struct abi {
	word in_place, status_ignore;
	int source_field; /* the tag follows */
};

static const struct abi open_mpi = { .in_place = 1, .status_ignore = 0, .source_field = 0 };
static const struct abi mpich = { .in_place = -1, .status_ignore = 1, .source_field = 2 };

static struct {
	int (*Comm_rank)(word comm, int *rank);
	int (*Comm_size)(word comm, int *size);
	int (*Comm_test_inter)(word comm, int *is_inter);
	int (*Comm_group)(word comm, word *group);
	int (*Comm_remote_group)(word comm, word *group);
	int (*Comm_create_keyval)(void *copy, void *forget, int *key, void *context);
	int (*Comm_get_attr)(word comm, int key, void *value, int *found);
	int (*Comm_set_attr)(word comm, int key, void *value);
	int (*Group_size)(word group, int *size);
	int (*Group_translate_ranks)(word from, int count, const int *ranks, word to, int *out);
	int (*Group_free)(word *group);
	int (*Type_size_x)(word type, int64_t *size);
	int (*Get_count)(const struct mpi_status *status, word type, int *count);
} mpi;

static const struct abi *abi;
static word world;
static int key;

#define FIND(name) (mpi.name = hook_find_next("PMPI_" #name))

static bool find_functions(void)
{
	return FIND(Comm_rank) && FIND(Comm_size) && FIND(Comm_test_inter) && FIND(Comm_group) &&
	       FIND(Comm_remote_group) && FIND(Comm_create_keyval) && FIND(Comm_get_attr) &&
	       FIND(Comm_set_attr) && FIND(Group_size) && FIND(Group_translate_ranks) &&
	       FIND(Group_free) && FIND(Type_size_x) && FIND(Get_count);
}

static bool find_abi(void)
{
	/* The program may hold the copy of this object that counts. */
	void *object =
		dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ?: hook_find_next("ompi_mpi_comm_world");

	dlerror();
	world = object ? (word)object : MPICH_COMM_WORLD;
	if (object)
		abi = &open_mpi;
	/* The standard ABI has other handles, and a library built for it lacks this. */
	else if (hook_find_next("MPIR_Dup_fn"))
		abi = &mpich;
	return abi;
}

static int never_copy(word comm, int keyval, void *context, void *value, void *copy, int *copied)
{
	(void)comm, (void)keyval, (void)context, (void)value, (void)copy;
	*copied = false;
	return 0;
}

static int forget(word comm, int keyval, void *value, void *context)
{
	(void)comm, (void)keyval, (void)context;
	free(value);
	return 0;
}

bool mpi_open(void)
{
	int rank, size;

	if (!find_functions() || !find_abi() || mpi.Comm_rank(world, &rank) ||
	    mpi.Comm_size(world, &size) || mpi.Comm_create_keyval(never_copy, forget, &key, NULL)) {
		hook_note(
			"MPI calls are not recorded: the library is neither Open MPI's nor MPICH's");
		return false;
	}
	EMIT(.type = EVENT_RANK, .value = rank, .end = size, .lasting = true);
	return true;
}

static struct communicator *describe_group(word group)
{
	struct communicator *communicator;
	word everyone = 0;
	uint64_t hash = 0;
	int count = 0, *ranks;

	mpi.Group_size(group, &count);
	communicator = calloc(1, sizeof(*communicator) + count * sizeof(int));
	ranks = calloc(count ?: 1, sizeof(*ranks));
	if (!communicator || !ranks || mpi.Comm_group(world, &everyone)) {
		free(communicator);
		free(ranks);
		return NULL;
	}
	for (int i = 0; i < count; i++)
		ranks[i] = i;
	mpi.Group_translate_ranks(group, count, ranks, everyone, communicator->peers);
	mpi.Group_free(&everyone);
	free(ranks);

	for (int i = 0; i < count; i++)
		hash = (hash + communicator->peers[i] + 1) * 0x9e3779b97f4a7c15;
	/* Short enough for readers whose numbers are doubles. */
	communicator->group = hash >> 16;
	communicator->peer_count = count;
	return communicator;
}

static struct communicator *recall(word handle)
{
	struct communicator *communicator = NULL;
	int found = false;

	return !mpi.Comm_get_attr(handle, key, &communicator, &found) && found ? communicator :
										 NULL;
}

static struct communicator *learn(word handle)
{
	struct communicator *communicator;
	int is_inter = false;
	word group = 0;

	mpi.Comm_test_inter(handle, &is_inter);
	if ((is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(handle, &group))
		return NULL;
	communicator = describe_group(group);
	mpi.Group_free(&group);
	if (communicator) {
		communicator->is_inter = is_inter;
		mpi.Comm_set_attr(handle, key, communicator);
	}
	return communicator;
}

struct communicator *mpi_communicator(word handle)
{
	/* Setting the attribute twice would free what another thread is using. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct communicator *communicator = recall(handle);

	if (communicator)
		return communicator;
	pthread_mutex_lock(&lock);
	communicator = recall(handle) ?: learn(handle);
	pthread_mutex_unlock(&lock);
	return communicator;
}

int64_t mpi_type_size(word type)
{
	int64_t size = 0;

	mpi.Type_size_x(type, &size);
	return size;
}

bool mpi_is_in_place(word buffer)
{
	return buffer == abi->in_place;
}

bool mpi_status_is_ignored(word status)
{
	return status == abi->status_ignore;
}

void mpi_read_status(const struct mpi_status *status, word type, int *source, int *tag, int *count)
{
	*source = status->fields[abi->source_field];
	*tag = status->fields[abi->source_field + 1];
	if (mpi.Get_count(status, type, count))
		*count = -1;
}
