/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's devices, and ways to change them. A helper that cannot do its job exits. */
#ifndef KSELFTEST_GUEST_H
#define KSELFTEST_GUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define EDU0		"0000:03:00.0"
#define EDU1		"0000:04:00.0"
#define SWITCH		"0000:01:00.0"
/* PCIe with AER, bound to virtio-pci. */
#define GPU		"0000:06:00.0"
#define PCI_DEVICES	"/sys/bus/pci/devices/"
#define GPU_DRIVER	"/sys/bus/pci/drivers/virtio-pci/"
#define SIM_CONTROL	"/sys/kernel/asicmon_sim/"

/* A simulated device that a test adds for itself. */
#define SCRATCH		"sim9"
#define SCRATCH_NUMBER	9

#define MS 1000000LL

/* How long to wait for what should happen at once. */
#define PATIENCE_MS scaled(10000, 60000)

/* Evaluates to false if @condition has not come true by then. */
#define EVENTUALLY(condition) ({					\
	int64_t deadline__ = now_ns() + PATIENCE_MS * MS;		\
	bool met__;							\
									\
	while (!(met__ = (condition)) && now_ns() < deadline__)		\
		pause_ms(5);						\
	met__;								\
})

/* The debug kernel is many times slower, so there tests do less and wait longer. */
int scaled(int usual, int on_debug_kernel);
void require(bool condition, const char *what);
int64_t now_ns(void);
void pause_ms(int ms);

/* 0 or a negative errno. */
int try_write(const char *path, const char *text);
void write_text(const char *path, const char *text);
/* Valid until the next call. */
const char *read_text(const char *path);

/* These take a NULL-terminated list. finish() and run() give the exit status. */
pid_t spawn(const char *const *argv);
int finish(pid_t pid);
#define SPAWN(...) spawn((const char *const[]) { __VA_ARGS__, NULL })
#define RUN(...) finish(SPAWN(__VA_ARGS__))

void become_nobody(void);
void become_root(void);
void keep_only_capability(int capability);

void sim_add(int number, int tiles);
/* Does nothing if there is no such device. */
void sim_remove(int number);
void pci_remove(const char *address);
/* Removes the device, if it is there, and finds it again, which ends its adoption. */
void pci_replug(const char *address);
void unload_modules(void);
void load_modules(void);
int open_job_file(const char *id);

#endif
