// SPDX-License-Identifier: MIT
/* Uses a plain queue and a profiled one. It prints the latter's kernel times on stderr. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <error.h>
#include <stdio.h>

#define CHECK(call) ((call) ? error(1, 0, "line %d failed", __LINE__) : (void)0)

static const char *source =
	"kernel void add(global int *v) { v[get_global_id(0)] += 1; }\n"
	"kernel void spin(global int *v) { for (int i = 0; i < 2000; i++) v[get_global_id(0)] ^= i; }";
static const size_t count = 4096;

static cl_kernel make_kernel(cl_program program, const char *name, cl_mem buffer)
{
	cl_kernel kernel = clCreateKernel(program, name, NULL);

	CHECK(clSetKernelArg(kernel, 0, sizeof(buffer), &buffer));
	return kernel;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
	return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, event);
}

static void show_what_a_program_can_see(cl_command_queue queue, cl_kernel kernel)
{
	cl_command_queue_properties flags;
	size_t size = 99;
	cl_event event;
	cl_ulong time;

	CHECK(launch(queue, kernel, &event));
	CHECK(clWaitForEvents(1, &event));
	CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
	clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size);
	printf("flags %lu, array of %zu, time %d, bad launch %d\n", (unsigned long)flags, size,
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL),
	       clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &count, NULL, 0, NULL, NULL));
	CHECK(clReleaseEvent(event));
}

static void time_kernel(cl_command_queue queue, cl_kernel kernel)
{
	cl_ulong start, end;
	cl_event event;

	CHECK(launch(queue, kernel, &event));
	CHECK(clFinish(queue));
	CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 8, &start, NULL));
	CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, NULL));
	fprintf(stderr, "took %lu\n", (unsigned long)(end - start));
	CHECK(clReleaseEvent(event));
}

int main(void)
{
	static int values[4096];
	cl_command_queue plain, profiled;
	cl_platform_id platform;
	cl_device_id device;
	cl_context context;
	cl_program program;
	cl_kernel add, spin;
	cl_mem buffer;
	int zero = 0, *mapped;

	CHECK(clGetPlatformIDs(1, &platform, NULL));
	CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	plain = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	profiled = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(values), NULL, NULL);
	add = make_kernel(program, "add", buffer);
	spin = make_kernel(program, "spin", buffer);

	CHECK(clEnqueueFillBuffer(plain, buffer, &zero, sizeof(zero), 0, sizeof(values), 0, NULL,
				  NULL));
	CHECK(clEnqueueWriteBuffer(plain, buffer, CL_FALSE, 0, 1024, values, 0, NULL, NULL));
	for (int i = 0; i < 199; i++)
		CHECK(launch(plain, add, NULL));
	show_what_a_program_can_see(plain, add);
	for (int i = 0; i < 5; i++)
		time_kernel(profiled, spin);
	mapped =
		clEnqueueMapBuffer(plain, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL);
	printf("mapped %d\n", mapped[0]);
	CHECK(clEnqueueUnmapMemObject(plain, buffer, mapped, 0, NULL, NULL));
	CHECK(clEnqueueReadBuffer(plain, buffer, CL_TRUE, 0, sizeof(values), values, 0, NULL,
				  NULL));
	printf("read %d\n", values[count - 1]);
	return 0;
}
