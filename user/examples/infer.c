// SPDX-License-Identifier: MIT
/*
 * asicmon-infer: reads noisy pictures of digits with a two-layer network. It loads
 * the weights into each tile of its lease once, and then sends batches to the tiles
 * in turn. When a tile is lost, its batch goes to another.
 */
#include <errno.h>
#include <error.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim_tile.h"

#define DIGITS 10
#define PIXELS 15
#define BATCH 64
#define INK 100
#define NOISE 150
#define MAX_TILES 64

/* Five rows of three pixels. */
static const char *const glyphs[DIGITS] = {
	"####.##.##.####", ".#.##..#..#.###", "###..#####..###", "###..#.##..####",
	"#.##.####..#..#", "####..###..####", "####..####.####", "###..#.#..#..#.",
	"####.#####.####", "####.####..####",
};

/* How we lay out a tile's memory. */
struct memory {
	int32_t match[PIXELS][DIGITS];
	int32_t compete[DIGITS][DIGITS];
	int32_t pictures[BATCH][PIXELS];
	int32_t hidden[BATCH][DIGITS];
	int32_t scores[BATCH][DIGITS];
};

#define AT(member) offsetof(struct memory, member)

struct batch {
	int32_t pictures[BATCH][PIXELS];
	int shown[BATCH];
	int read[BATCH];
};

static int pixel(int digit, int index)
{
	return glyphs[digit][index] == '#' ? 1 : -1;
}

/* The first layer matches each glyph; in the second, each digit holds down the others. */
static void load_model(struct memory *memory)
{
	for (int digit = 0; digit < DIGITS; digit++) {
		for (int i = 0; i < PIXELS; i++)
			memory->match[i][digit] = pixel(digit, i);
		for (int other = 0; other < DIGITS; other++)
			memory->compete[other][digit] = other == digit ? DIGITS - 1 : -1;
	}
}

static void make_batch(struct batch *batch, unsigned int *seed)
{
	for (int row = 0; row < BATCH; row++) {
		batch->shown[row] = rand_r(seed) % DIGITS;
		for (int i = 0; i < PIXELS; i++)
			batch->pictures[row][i] = INK * pixel(batch->shown[row], i) +
						  rand_r(seed) % (2 * NOISE + 1) - NOISE;
	}
}

static void multiply(struct sim_tile *tile, uint32_t a, uint32_t count, uint32_t b, uint32_t out)
{
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_MATMUL,
						    .rows = BATCH,
						    .count = count,
						    .columns = DIGITS,
						    .a = a,
						    .b = b,
						    .out = out });
}

static bool classify(struct sim_tile *tile, struct batch *batch)
{
	struct memory *memory = tile->memory;

	memcpy(memory->pictures, batch->pictures, sizeof(memory->pictures));
	memset(memory->hidden, 0, sizeof(memory->hidden));
	memset(memory->scores, 0, sizeof(memory->scores));
	multiply(tile, AT(pictures), PIXELS, AT(match), AT(hidden));
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_RELU,
						    .count = BATCH * DIGITS,
						    .a = AT(hidden),
						    .out = AT(hidden) });
	multiply(tile, AT(hidden), DIGITS, AT(compete), AT(scores));
	if (!sim_tile_wait(tile))
		return false;

	for (int row = 0; row < BATCH; row++) {
		batch->read[row] = 0;
		for (int digit = 1; digit < DIGITS; digit++) {
			if (memory->scores[row][digit] > memory->scores[row][batch->read[row]])
				batch->read[row] = digit;
		}
	}
	return true;
}

static sigjmp_buf window_lost;

static void on_sigbus(int number)
{
	siglongjmp(window_lost, number);
}

/* A tile that fails, or is unplugged or revoked, leaves its window unmapped. */
static bool try_to_classify(struct sim_tile *tile, struct batch *batch)
{
	if (sigsetjmp(window_lost, true))
		return false;
	return classify(tile, batch);
}

/* Under `asicmon run` it uses the job's lease; otherwise it takes a tile itself. */
static size_t open_tiles(struct asicmon_lease **lease, struct sim_tile *tiles)
{
	struct asicmon_lease_info *info;
	struct asicmon *host;
	int err = asicmon_open(NULL, &host);
	size_t count;

	if (!err && getenv("ASICMON_LEASE"))
		err = asicmon_lease_open(host, 0, lease);
	else if (!err)
		*lease = sim_tile_lease(1, "infer");
	if (!err)
		err = asicmon_lease_query(*lease, &info);
	if (err) {
		error(0, -err, "cannot open the lease");
		exit(EXIT_FAILURE);
	}
	for (count = 0; count < info->tile_count && count < MAX_TILES; count++) {
		sim_tile_map(&tiles[count], *lease, count);
		load_model(tiles[count].memory);
	}
	asicmon_lease_info_free(info);
	asicmon_close(host);
	return count;
}

int main(int argc, char **argv)
{
	long batches = argc > 1 ? strtol(argv[1], NULL, 10) : 100, right = 0;
	struct sim_tile tiles[MAX_TILES];
	struct asicmon_lease *lease;
	unsigned int seed = 1;
	struct batch batch;
	size_t count;

	program_invocation_name = program_invocation_short_name;
	if (argc > 2 || batches < 1)
		error(2, 0, "usage: asicmon-infer [BATCHES]");
	count = open_tiles(&lease, tiles);
	signal(SIGBUS, on_sigbus);

	for (long done = 0; done < batches; done++) {
		make_batch(&batch, &seed);
		while (count && !try_to_classify(&tiles[done % count], &batch)) {
			tiles[done % count] = tiles[count - 1];
			error(0, 0, "lost a tile; %zu left", --count);
		}
		if (!count)
			return EXIT_FAILURE;
		for (int row = 0; row < BATCH; row++)
			right += batch.read[row] == batch.shown[row];
	}
	printf("read %ld of %ld digits right\n", right, batches * BATCH);
	asicmon_lease_close(lease);
	return EXIT_SUCCESS;
}
