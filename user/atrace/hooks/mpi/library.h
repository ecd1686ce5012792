/* SPDX-License-Identifier: MIT */
/*
 * The program's MPI library, which is known only once it runs. Open MPI's handles are pointers and
 * MPICH's are integers; either fits a word, which is passed on untouched. So one build serves both.
 */
#ifndef ATRACE_HOOKS_MPI_LIBRARY_H
#define ATRACE_HOOKS_MPI_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

/* An argument of any type. Only the low half of an integer is defined. */
typedef uintptr_t word;

/* Room for either library's MPI_Status. */
struct mpi_status {
	int fields[8];
} __attribute__((aligned(8)));

struct communicator {
	int64_t group; /* the same in every member, and for any other with the same members */
	int64_t collectives; /* so far */
	bool is_inter;
	int peer_count;
	int peers[]; /* their ranks in the world */
};

/* After MPI_Init. Returns false, with a note, if this library is of no known kind. */
bool mpi_open(void);

/* The handles must be valid, or MPI calls the program's error handler. NULL without memory. */
struct communicator *mpi_communicator(word handle);
int64_t mpi_type_size(word type);

bool mpi_is_in_place(word buffer);
bool mpi_status_is_ignored(word status);
/* A negative count means that part of an item came. */
void mpi_read_status(const struct mpi_status *status, word type, int *source, int *tag, int *count);

#endif
