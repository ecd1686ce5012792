// SPDX-License-Identifier: MIT
/* For two ranks. Rank 1 comes late to the last barrier. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void exchange(int rank)
{
	double values[100] = { 0 };
	MPI_Request request;
	MPI_Status status;
	int theirs;

	for (int tag = 0; tag < 3; tag++) {
		if (rank == 0)
			MPI_Send(values, 10 * (tag + 1), MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
		else
			MPI_Recv(values, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG,
				 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Sendrecv(&rank, 1, MPI_INT, !rank, 7, &theirs, 1, MPI_INT, !rank, 7, MPI_COMM_WORLD,
		     &status);
	printf("rank %d got %d from %d\n", rank, theirs, status.MPI_SOURCE);
	MPI_Irecv(&theirs, 1, MPI_INT, !rank, 8, MPI_COMM_WORLD, &request);
	MPI_Ssend(&rank, 1, MPI_INT, !rank, 8, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* There, each rank has the other's number. */
static void use_reversed_communicator(int rank)
{
	MPI_Comm reversed;
	char bytes[5] = "";

	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	MPI_Bcast(bytes, sizeof(bytes), MPI_CHAR, 0, reversed);
	MPI_Comm_free(&reversed);
}

static void collect(int rank)
{
	int values[16] = { rank }, counts[] = { 1, 3 }, offsets[] = { 0, 1 }, all[4];

	/* These involve no other rank, and must not be matched with another's. */
	for (int i = 0; i <= rank; i++)
		MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
	for (int i = 0; i < 10; i++)
		MPI_Allreduce(MPI_IN_PLACE, values, 16, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Allgatherv(values, counts[rank], MPI_INT, all, counts, offsets, MPI_INT,
		       MPI_COMM_WORLD);
	if (rank == 0)
		MPI_Gather(MPI_IN_PLACE, 1, MPI_DATATYPE_NULL, all, 1, MPI_INT, 0, MPI_COMM_WORLD);
	else
		MPI_Gather(values, 1, MPI_INT, NULL, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
	printf("rank %d summed %d\n", rank, values[0]);
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	exchange(rank);
	use_reversed_communicator(rank);
	collect(rank);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	printf("rank %d failed %d\n", rank,
	       MPI_Bsend(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
	if (rank == 1)
		usleep(500000);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Finalize();
	return 0;
}
