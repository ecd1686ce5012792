// SPDX-License-Identifier: MIT
/*
 * Commands are polled whenever the program enqueues or waits, and as it exits. An event's callback
 * would not do: it may still be to come when clFinish() returns and the program ends.
 */
#include "atrace/hooks/opencl/queue.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PROPERTIES 33

struct device {
	struct device *next;
	cl_device_id handle;
	uint32_t clock;
	unsigned int queues;
	char name[160];
};

/* Never freed: the next queue at the same address takes it over. */
struct queue {
	struct queue *next;
	cl_command_queue handle;
	uint32_t track, clock;
	struct command *first, *last;
	bool is_being_collected;
	bool hides_profiling; /* the program did not ask for it */
	cl_queue_properties asked[MAX_PROPERTIES];
	size_t asked_count;
};

/* Never held across a call to the driver, whose threads may call us from a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device *devices;
static struct queue *queues;
static pid_t owner;

static struct queue *first_queue(void)
{
	return __atomic_load_n(&queues, __ATOMIC_ACQUIRE);
}

static struct queue *find_queue(cl_command_queue handle)
{
	struct queue *queue = first_queue();

	while (queue && queue->handle != handle)
		queue = queue->next;
	return queue;
}

static bool read_time(cl_event event, cl_profiling_info which, int64_t *time)
{
	return next->clGetEventProfilingInfo(event, which, sizeof(*time), time, NULL) == CL_SUCCESS;
}

/* The device's clock is tied to ours by the two things we know of each command. */
static void record(const struct queue *queue, const struct command *command)
{
	const struct event_arg bytes = RT_NUMBER("bytes", command->bytes);
	int64_t queued, start, end;

	if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
	    !read_time(command->event, CL_PROFILING_COMMAND_START, &start) ||
	    !read_time(command->event, CL_PROFILING_COMMAND_END, &end) || start <= 0 ||
	    end < start) {
		EMIT(.type = EVENT_LOST, .value = 1);
		return;
	}
	if (queued > 0 && queued <= start)
		EMIT(.type = EVENT_CLOCK, .clock = queue->clock, .value = queued,
		     .time = command->called, .end = command->returned);
	else
		EMIT(.type = EVENT_CLOCK, .clock = queue->clock, .value = start,
		     .time = command->called);
	EMIT(.type = EVENT_CLOCK, .clock = queue->clock, .value = end, .end = atrace_rt_now());
	EMIT(.type = EVENT_SLICE, .label = command->label, .track = queue->track,
	     .clock = queue->clock, .time = start, .end = end, .correlation = command->correlation,
	     .args = &bytes, .arg_count = !!command->bytes);
}

/* Returns false if @command has yet to end. One that failed never ran. */
static bool settle(const struct queue *queue, const struct command *command)
{
	cl_int status = -1;

	next->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
			     &status, NULL);
	if (status > CL_COMPLETE)
		return false;
	if (status == CL_COMPLETE)
		record(queue, command);
	return true;
}

/* At the end, a command that is still to run does not hold up the rest, and is counted as lost. */
static void collect(struct queue *queue, bool is_last_chance)
{
	if (!__atomic_load_n(&queue->first, __ATOMIC_RELAXED) ||
	    __atomic_exchange_n(&queue->is_being_collected, true, __ATOMIC_ACQUIRE))
		return;
	for (struct command *command;
	     (command = __atomic_load_n(&queue->first, __ATOMIC_ACQUIRE));) {
		if (!settle(queue, command)) {
			if (!is_last_chance)
				break;
			EMIT(.type = EVENT_LOST, .value = 1);
		}
		pthread_mutex_lock(&lock);
		__atomic_store_n(&queue->first, command->later, __ATOMIC_RELAXED);
		pthread_mutex_unlock(&lock);
		if (!is_last_chance)
			next->clReleaseEvent(command->event);
		free(command);
	}
	__atomic_store_n(&queue->is_being_collected, false, __ATOMIC_RELEASE);
}

void queues_collect(void)
{
	for (struct queue *queue = first_queue(); queue; queue = queue->next)
		collect(queue, false);
}

static void collect_at_exit(void)
{
	for (struct queue *queue = first_queue(); queue && getpid() == owner; queue = queue->next)
		collect(queue, true);
}

void queue_add(cl_command_queue handle, const struct command *command)
{
	struct queue *queue = find_queue(handle);
	struct command *copy = queue ? malloc(sizeof(*copy)) : NULL;

	if (!copy) {
		EMIT(.type = EVENT_LOST, .value = 1);
		next->clReleaseEvent(command->event);
		return;
	}
	*copy = *command;
	pthread_mutex_lock(&lock);
	__atomic_store_n(queue->first ? &queue->last->later : &queue->first, copy,
			 __ATOMIC_RELEASE);
	queue->last = copy;
	pthread_mutex_unlock(&lock);
	collect(queue, false);
}

static struct device *find_device_locked(cl_device_id handle, const char *model)
{
	struct device *device = devices;
	unsigned int number = 0;
	char clock[64];

	for (; device && device->handle != handle; device = device->next)
		number++;
	if (device)
		return device;
	device = calloc(1, sizeof(*device));
	if (!device)
		return NULL;
	snprintf(device->name, sizeof(device->name), "OpenCL %u: %s", number, model);
	/* Nothing says that two processes see one clock. */
	snprintf(clock, sizeof(clock), "OpenCL %u in %d", number, getpid());
	device->clock = atrace_rt_label(LABEL_TEXT, "", clock);
	device->handle = handle;
	device->next = devices;
	devices = device;
	return device;
}

static struct queue *add_queue_locked(cl_command_queue handle, struct device *device)
{
	struct queue *queue = find_queue(handle);
	char name[32];

	if (!queue) {
		queue = calloc(1, sizeof(*queue));
		if (!queue)
			return NULL;
		queue->handle = handle;
		queue->next = queues;
		__atomic_store_n(&queues, queue, __ATOMIC_RELEASE);
	}
	snprintf(name, sizeof(name), "queue %u", device->queues++);
	queue->track = atrace_rt_label(LABEL_TEXT, device->name, name);
	queue->clock = device->clock;
	/* By now the driver has registered its own, which therefore run after ours. */
	if (!owner) {
		owner = getpid();
		atexit(collect_at_exit);
	}
	return queue;
}

static cl_command_queue adopt(cl_command_queue handle, cl_device_id device_handle,
			      bool hides_profiling, const cl_queue_properties *asked, size_t count)
{
	struct device *device;
	struct queue *queue;
	char model[128] = "";

	if (!handle)
		return NULL;
	next->clGetDeviceInfo(device_handle, CL_DEVICE_NAME, sizeof(model) - 1, model, NULL);
	pthread_mutex_lock(&lock);
	device = find_device_locked(device_handle, model);
	queue = device ? add_queue_locked(handle, device) : NULL;
	if (queue) {
		queue->hides_profiling = hides_profiling;
		queue->asked_count = count;
		if (count)
			memcpy(queue->asked, asked, count * sizeof(*asked));
	}
	pthread_mutex_unlock(&lock);
	return handle;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     cl_command_queue_properties flags, cl_int *error)
{
	return adopt(next->clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE,
						error),
		     device, !(flags & CL_QUEUE_PROFILING_ENABLE), NULL, 0);
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
						     const cl_queue_properties *asked,
						     cl_int *error)
{
	cl_queue_properties ours[MAX_PROPERTIES + 2] = { 0 }, *flags = NULL;
	size_t count = 0;
	bool hides;

	for (; asked && asked[count] && count + 2 < MAX_PROPERTIES; count += 2) {
		ours[count] = asked[count];
		ours[count + 1] = asked[count + 1];
		if (asked[count] == CL_QUEUE_PROPERTIES)
			flags = &ours[count + 1];
	}
	if ((asked && asked[count]) || (flags && *flags & CL_QUEUE_ON_DEVICE))
		return adopt(
			next->clCreateCommandQueueWithProperties(context, device, asked, error),
			device, false, NULL, 0);
	if (!flags) {
		ours[count] = CL_QUEUE_PROPERTIES;
		flags = &ours[count + 1];
	}
	hides = !(*flags & CL_QUEUE_PROFILING_ENABLE);
	*flags |= CL_QUEUE_PROFILING_ENABLE;
	return adopt(next->clCreateCommandQueueWithProperties(context, device, ours, error), device,
		     hides, asked, asked ? count + 1 : 0);
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t room,
			     void *value, size_t *size)
{
	const struct queue *queue = find_queue(handle);
	bool hides = queue && queue->hides_profiling;
	size_t length;
	cl_int error;

	if (!hides || what != CL_QUEUE_PROPERTIES_ARRAY) {
		error = next->clGetCommandQueueInfo(handle, what, room, value, size);
		if (!error && hides && what == CL_QUEUE_PROPERTIES && value)
			*(cl_command_queue_properties *)value &= ~CL_QUEUE_PROFILING_ENABLE;
		return error;
	}
	error = next->clGetCommandQueueInfo(handle, what, 0, NULL, &length);
	length = queue->asked_count * sizeof(*queue->asked);
	if (error || (value && room < length))
		return error ?: CL_INVALID_VALUE;
	if (value)
		memcpy(value, queue->asked, length);
	if (size)
		*size = length;
	return CL_SUCCESS;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info what, size_t room, void *value,
				 size_t *size)
{
	cl_command_queue handle = NULL;
	const struct queue *queue;

	next->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(handle), &handle, NULL);
	queue = find_queue(handle);
	if (queue && queue->hides_profiling)
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return next->clGetEventProfilingInfo(event, what, room, value, size);
}

/* Our events would keep the queue alive. */
static cl_int release_queue(cl_command_queue handle)
{
	queues_collect();
	return next->clReleaseCommandQueue(handle);
}

void queues_intercept(cl_icd_dispatch *layer)
{
	layer->clCreateCommandQueue = create_queue;
	layer->clCreateCommandQueueWithProperties = create_queue_with_properties;
	layer->clGetCommandQueueInfo = get_queue_info;
	layer->clGetEventProfilingInfo = get_profiling_info;
	layer->clReleaseCommandQueue = release_queue;
}
