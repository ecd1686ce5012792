// SPDX-License-Identifier: MIT
/*
 * asicmon-train: data-parallel linear regression. Each MPI rank leases a tile and
 * keeps its shard of the examples there. In each step the tile computes the shard's
 * gradient, and the ranks add theirs up. The arithmetic is in fixed point, so any
 * number of ranks reaches exactly the same weights. With --slow-rank, one rank
 * dawdles before each step, for `atrace merge` to find.
 */
#include <errno.h>
#include <error.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim_tile.h"

#define EXAMPLES 256
#define FEATURES 8
#define STEPS 30
#define DAWDLE_US 50000
/* A weight or a target of 1. */
#define ONE 256
/* Features are whole numbers from -RANGE to RANGE. */
#define RANGE 8
/* Twice the examples times a feature's variance, so each step halves the error. */
#define INVERSE_RATE (2 * EXAMPLES * RANGE * (RANGE + 1) / 3)

/* What the training should find. */
static const double truth[FEATURES] = { 2, -1, 0.5, 0, -3, 1.25, -0.75, 4 };

/* How we lay out the tile's memory. */
struct memory {
	int32_t features[EXAMPLES][FEATURES];
	int32_t targets[EXAMPLES];
	int32_t weights[FEATURES];
	int32_t errors[EXAMPLES];
	int32_t gradient[FEATURES];
};

#define AT(member) offsetof(struct memory, member)

/* Every rank draws the same examples, and keeps its share. Returns how many. */
static uint32_t load_shard(struct memory *memory, int rank, int ranks)
{
	unsigned int seed = 1;
	uint32_t rows = 0;

	for (int example = 0; example < EXAMPLES; example++) {
		int32_t *features = memory->features[rows];

		memory->targets[rows] = rand_r(&seed) % (ONE + 1) - ONE / 2; /* noise */
		for (int i = 0; i < FEATURES; i++) {
			features[i] = rand_r(&seed) % (2 * RANGE + 1) - RANGE;
			memory->targets[rows] += features[i] * (int32_t)(truth[i] * ONE);
		}
		rows += example % ranks == rank;
	}
	return rows;
}

/* errors = features * weights - targets; gradient = transposed features * errors */
static void compute_gradient(struct sim_tile *tile, uint32_t rows)
{
	struct memory *memory = tile->memory;

	memset(memory->errors, 0, sizeof(memory->errors));
	memset(memory->gradient, 0, sizeof(memory->gradient));
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_MATMUL,
						    .rows = rows,
						    .count = FEATURES,
						    .columns = 1,
						    .a = AT(features),
						    .b = AT(weights),
						    .out = AT(errors) });
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_SUBTRACT,
						    .count = rows,
						    .a = AT(errors),
						    .b = AT(targets),
						    .out = AT(errors) });
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_MATMUL_TRANSPOSED,
						    .rows = FEATURES,
						    .count = rows,
						    .columns = 1,
						    .a = AT(features),
						    .b = AT(errors),
						    .out = AT(gradient) });
	if (!sim_tile_wait(tile))
		error(EXIT_FAILURE, 0, "a job failed");
}

static void train(struct sim_tile *tile, uint32_t rows, bool is_slow, int32_t weights[FEATURES])
{
	struct memory *memory = tile->memory;
	int32_t gradient[FEATURES];

	for (int step = 0; step < STEPS; step++) {
		if (is_slow)
			usleep(DAWDLE_US);
		memcpy(memory->weights, weights, sizeof(memory->weights));
		compute_gradient(tile, rows);
		/* MPI may copy between processes, which it cannot do from a device's window. */
		memcpy(gradient, memory->gradient, sizeof(gradient));
		MPI_Allreduce(MPI_IN_PLACE, gradient, FEATURES, MPI_INT32_T, MPI_SUM,
			      MPI_COMM_WORLD);
		for (int i = 0; i < FEATURES; i++)
			weights[i] -= gradient[i] / INVERSE_RATE;
	}
}

static void print_place(struct asicmon_lease *lease, int rank, uint32_t rows)
{
	struct asicmon_lease_info *info;

	if (asicmon_lease_query(lease, &info))
		return;
	printf("rank %d: %u examples on %s/%u\n", rank, rows, info->tiles[0]->id,
	       info->tiles[0]->tile);
	asicmon_lease_info_free(info);
}

/* -1 if there is none. */
static long parse_slow_rank(int argc, char **argv)
{
	char *end;
	long rank;

	if (argc == 1)
		return -1;
	if (argc == 3 && strcmp(argv[1], "--slow-rank") == 0) {
		rank = strtol(argv[2], &end, 10);
		if (end > argv[2] && !*end && rank >= 0)
			return rank;
	}
	error(2, 0, "usage: mpirun -n RANKS asicmon-train [--slow-rank RANK]");
	return -1;
}

int main(int argc, char **argv)
{
	int32_t weights[FEATURES] = { 0 };
	struct asicmon_lease *lease;
	struct sim_tile tile;
	int rank, ranks;
	long slow_rank;
	uint32_t rows;

	program_invocation_name = program_invocation_short_name;
	slow_rank = parse_slow_rank(argc, argv);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks > EXAMPLES)
		error(EXIT_FAILURE, 0, "there are more ranks than examples");
	if (slow_rank >= ranks)
		error(2, 0, "there is no rank %ld", slow_rank);

	lease = sim_tile_lease(1, "train");
	sim_tile_map(&tile, lease, 0);
	rows = load_shard(tile.memory, rank, ranks);
	print_place(lease, rank, rows);
	train(&tile, rows, rank == slow_rank, weights);
	asicmon_lease_close(lease);

	if (rank == 0) {
		printf("weights:");
		for (int i = 0; i < FEATURES; i++)
			printf(" %.4f", (double)weights[i] / ONE);
		printf("\n");
	}
	MPI_Finalize();
	return EXIT_SUCCESS;
}
