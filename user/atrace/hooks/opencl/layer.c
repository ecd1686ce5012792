// SPDX-License-Identifier: MIT
/*
 * A layer that the OpenCL loader puts between the program and its drivers. Calls are timed by the
 * very clock that bounds their commands, and not by the TSC, so that the two cannot disagree.
 */
#include <string.h>
#include <sys/param.h>

#include "atrace/hooks/opencl/queue.h"

#define CALL_LABEL(name) RT_LABEL(LABEL_CALL, "opencl_runtime", #name)
#define COPY(name) RT_LABEL(LABEL_MEMORY, "gpu_memcpy", name)
#define FILL RT_LABEL(LABEL_MEMORY, "gpu_memset", "Memset")
#define WAIT_LIST cl_uint wait_count, const cl_event *waits, cl_event *event

struct enqueue {
	struct command command;
	uint32_t label;
	cl_event *event; /* the program's, else the command's */
};

const cl_icd_dispatch *next;

static void begin(struct enqueue *call, uint32_t label, uint32_t work, size_t bytes,
		  cl_event *event)
{
	*call = (struct enqueue){
		.command = { .label = work, .bytes = bytes },
		.label = label,
		.event = event,
	};
	if (!atrace_rt_active())
		return;
	call->event = event ?: &call->command.event;
	call->command.correlation = atrace_rt_correlations(1);
	call->command.called = atrace_rt_now();
	EMIT(.type = EVENT_BEGIN, .label = label, .time = call->command.called,
	     .correlation = call->command.correlation);
}

static cl_int end(struct enqueue *call, cl_command_queue queue, cl_int error)
{
	if (!call->command.called)
		return error;
	call->command.returned = atrace_rt_now();
	if (!error) {
		if (call->event != &call->command.event)
			next->clRetainEvent(*call->event);
		call->command.event = *call->event;
		queue_add(queue, &call->command);
	}
	EMIT(.type = EVENT_END, .label = call->label, .time = atrace_rt_now());
	return error;
}

/* The body of a function whose parameters run from `queue` to WAIT_LIST. */
#define ENQUEUE(name, work, bytes, ...) \
	({ \
		struct enqueue call_; \
		begin(&call_, CALL_LABEL(name), work, bytes, event); \
		end(&call_, queue, \
		    next->name(queue, __VA_ARGS__, wait_count, waits, call_.event)); \
	})

/* The same, for those that return a pointer. */
#define MAP(name, bytes, ...) \
	({ \
		struct enqueue call_; \
		cl_int error_; \
		void *data_; \
		begin(&call_, CALL_LABEL(name), COPY("Map"), bytes, event); \
		data_ = next->name(queue, __VA_ARGS__, wait_count, waits, call_.event, &error_); \
		end(&call_, queue, error_); \
		if (error) \
			*error = error_; \
		data_; \
	})

/* What has ended is noted within the call, so that it cannot seem to end after it. */
#define HOST_CALL(name, ...) \
	({ \
		cl_int error_; \
		EMIT(.type = EVENT_BEGIN, .label = CALL_LABEL(name), .time = atrace_rt_now()); \
		error_ = next->name(__VA_ARGS__); \
		queues_collect(); \
		EMIT(.type = EVENT_END, .label = CALL_LABEL(name), .time = atrace_rt_now()); \
		error_; \
	})

static uint32_t kernel_label(cl_kernel kernel)
{
	char name[LABEL_MAX_TEXT];

	if (!atrace_rt_active() ||
	    next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL))
		return RT_LABEL(LABEL_COMPUTE, "kernel", "unnamed kernel");
	return atrace_rt_label(LABEL_COMPUTE, "kernel", name);
}

static size_t volume(const size_t *region)
{
	return region ? region[0] * region[1] * region[2] : 0;
}

static cl_int run_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			 const size_t *offset, const size_t *global, const size_t *local, WAIT_LIST)
{
	return ENQUEUE(clEnqueueNDRangeKernel, kernel_label(kernel), 0, kernel, dimensions, offset,
		       global, local);
}

static cl_int run_task(cl_command_queue queue, cl_kernel kernel, WAIT_LIST)
{
	return ENQUEUE(clEnqueueTask, kernel_label(kernel), 0, kernel);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			  size_t size, void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueReadBuffer, COPY("Memcpy DtoH"), size, buffer, blocks, offset, size,
		       data);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			   size_t size, const void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueWriteBuffer, COPY("Memcpy HtoD"), size, buffer, blocks, offset,
		       size, data);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
			  size_t to_offset, size_t size, WAIT_LIST)
{
	return ENQUEUE(clEnqueueCopyBuffer, COPY("Memcpy DtoD"), size, from, to, from_offset,
		       to_offset, size);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
			  size_t pattern_size, size_t offset, size_t size, WAIT_LIST)
{
	return ENQUEUE(clEnqueueFillBuffer, FILL, size, buffer, pattern, pattern_size, offset,
		       size);
}

static cl_int read_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
			const size_t *host_origin, const size_t *region, size_t row, size_t slice,
			size_t host_row, size_t host_slice, void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueReadBufferRect, COPY("Memcpy DtoH"), volume(region), buffer, blocks,
		       origin, host_origin, region, row, slice, host_row, host_slice, data);
}

static cl_int write_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
			 const size_t *origin, const size_t *host_origin, const size_t *region,
			 size_t row, size_t slice, size_t host_row, size_t host_slice,
			 const void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueWriteBufferRect, COPY("Memcpy HtoD"), volume(region), buffer,
		       blocks, origin, host_origin, region, row, slice, host_row, host_slice, data);
}

static cl_int copy_rect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			const size_t *to_origin, const size_t *region, size_t from_row,
			size_t from_slice, size_t to_row, size_t to_slice, WAIT_LIST)
{
	return ENQUEUE(clEnqueueCopyBufferRect, COPY("Memcpy DtoD"), volume(region), from, to,
		       from_origin, to_origin, region, from_row, from_slice, to_row, to_slice);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
			 const size_t *region, size_t row, size_t slice, void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueReadImage, COPY("Memcpy DtoH"), 0, image, blocks, origin, region,
		       row, slice, data);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocks,
			  const size_t *origin, const size_t *region, size_t row, size_t slice,
			  const void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueWriteImage, COPY("Memcpy HtoD"), 0, image, blocks, origin, region,
		       row, slice, data);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			 const size_t *to_origin, const size_t *region, WAIT_LIST)
{
	return ENQUEUE(clEnqueueCopyImage, COPY("Memcpy DtoD"), 0, from, to, from_origin, to_origin,
		       region);
}

static cl_int image_to_buffer(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin,
			      const size_t *region, size_t offset, WAIT_LIST)
{
	return ENQUEUE(clEnqueueCopyImageToBuffer, COPY("Memcpy DtoD"), 0, from, to, origin, region,
		       offset);
}

static cl_int buffer_to_image(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
			      const size_t *origin, const size_t *region, WAIT_LIST)
{
	return ENQUEUE(clEnqueueCopyBufferToImage, COPY("Memcpy DtoD"), 0, from, to, offset, origin,
		       region);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *color,
			 const size_t *origin, const size_t *region, WAIT_LIST)
{
	return ENQUEUE(clEnqueueFillImage, FILL, 0, image, color, origin, region);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
			size_t offset, size_t size, WAIT_LIST, cl_int *error)
{
	return MAP(clEnqueueMapBuffer, size, buffer, blocks, flags, offset, size);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
		       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
		       WAIT_LIST, cl_int *error)
{
	return MAP(clEnqueueMapImage, 0, image, blocks, flags, origin, region, row, slice);
}

static cl_int unmap(cl_command_queue queue, cl_mem object, void *data, WAIT_LIST)
{
	return ENQUEUE(clEnqueueUnmapMemObject, COPY("Unmap"), 0, object, data);
}

static cl_int copy_shared(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
			  size_t size, WAIT_LIST)
{
	return ENQUEUE(clEnqueueSVMMemcpy, COPY("Memcpy SVM"), size, blocks, to, from, size);
}

static cl_int fill_shared(cl_command_queue queue, void *data, const void *pattern,
			  size_t pattern_size, size_t size, WAIT_LIST)
{
	return ENQUEUE(clEnqueueSVMMemFill, FILL, size, data, pattern, pattern_size, size);
}

static cl_int finish(cl_command_queue queue)
{
	return HOST_CALL(clFinish, queue);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	return HOST_CALL(clWaitForEvents, count, events);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
		    const char *options, void (*notify)(cl_program, void *), void *context)
{
	return HOST_CALL(clBuildProgram, program, count, devices, options, notify, context);
}

static void intercept(cl_icd_dispatch *layer)
{
	queues_intercept(layer);
	layer->clEnqueueNDRangeKernel = run_kernel;
	layer->clEnqueueTask = run_task;
	layer->clEnqueueReadBuffer = read_buffer;
	layer->clEnqueueWriteBuffer = write_buffer;
	layer->clEnqueueCopyBuffer = copy_buffer;
	layer->clEnqueueFillBuffer = fill_buffer;
	layer->clEnqueueReadBufferRect = read_rect;
	layer->clEnqueueWriteBufferRect = write_rect;
	layer->clEnqueueCopyBufferRect = copy_rect;
	layer->clEnqueueReadImage = read_image;
	layer->clEnqueueWriteImage = write_image;
	layer->clEnqueueCopyImage = copy_image;
	layer->clEnqueueCopyImageToBuffer = image_to_buffer;
	layer->clEnqueueCopyBufferToImage = buffer_to_image;
	layer->clEnqueueFillImage = fill_image;
	layer->clEnqueueMapBuffer = map_buffer;
	layer->clEnqueueMapImage = map_image;
	layer->clEnqueueUnmapMemObject = unmap;
	layer->clEnqueueSVMMemcpy = copy_shared;
	layer->clEnqueueSVMMemFill = fill_shared;
	layer->clFinish = finish;
	layer->clWaitForEvents = wait_for_events;
	layer->clBuildProgram = build;
}

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
			     size_t *param_value_size_ret)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
	static const char name[] = "atrace";
	bool is_name = param_name == CL_LAYER_NAME;
	size_t size = is_name ? sizeof(name) : sizeof(version);

	if ((!is_name && param_name != CL_LAYER_API_VERSION) ||
	    (param_value && param_value_size < size))
		return CL_INVALID_VALUE;
	if (param_value)
		memcpy(param_value, is_name ? (const void *)name : &version, size);
	if (param_value_size_ret)
		*param_value_size_ret = size;
	return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
			  cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
	static cl_icd_dispatch layer;
	size_t size = MIN(num_entries * sizeof(void *), sizeof(layer));

	/* A second loader in the process would take the place of the first. */
	if (next || !target_dispatch || !num_entries_ret || !layer_dispatch_ret)
		return CL_INVALID_VALUE;
	next = target_dispatch;
	memcpy(&layer, target_dispatch, size);
	if (atrace_rt_attached())
		intercept(&layer);
	*num_entries_ret = size / sizeof(void *);
	*layer_dispatch_ret = &layer;
	return CL_SUCCESS;
}
