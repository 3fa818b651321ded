/* Wraps an application's CUDA memory as buffers, and maps buffers as CUDA memory, with no copy.
 *
 * Caps are those of gpucudaconvert's pads: video/x-raw or other/tensors, in memory:CUDAMemory. A
 * stream is a CUstream or a cudaStream_t, and NULL is the default stream. Errors are those that
 * elements post: of GST_RESOURCE_ERROR, GST_STREAM_ERROR or GST_LIBRARY_ERROR. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * gst_gpu_cuda_context_new_primary:
 * @device: the number of a CUDA device
 * @error: (nullable): return location for an error
 *
 * Wraps the device's primary context, in which PyTorch and all other users of the CUDA runtime
 * work. Give it to gst_element_set_context() on a pipeline that is still in the NULL state.
 *
 * Returns: (transfer full) (nullable): a context of the type "gst.cuda.context"
 */
GstContext* gst_gpu_cuda_context_new_primary(gint device, GError** error);

/**
 * gst_gpu_wrap_cuda_frame: (skip)
 * @context: the pipeline's CUDA context
 * @caps: fixed caps that describe the frame
 * @planes: (array): the device address of each plane. A planar tensor has three, which may lie
 *   anywhere.
 * @strides: (array) (nullable): the bytes from row to row of each plane, or %NULL for rows with no
 *   gaps. A tensor cannot have gaps.
 * @stream: (nullable): the stream that writes the frame. The frame is complete after the work that
 *   is now queued on it.
 * @user_data: the argument for @notify
 * @notify: (nullable): called, on any thread, when the memory may be written again or freed; also
 *   after an error
 * @error: (nullable): return location for an error
 *
 * Wraps a frame in the application's CUDA memory as a buffer, without a copy.
 *
 * Returns: (transfer full) (nullable): a read-only buffer
 */
GstBuffer* gst_gpu_wrap_cuda_frame(GstContext* context, const GstCaps* caps, const gpointer* planes,
                                   const gint* strides, gpointer stream, gpointer user_data,
                                   GDestroyNotify notify, GError** error);

/**
 * GstGpuReleaseFunc:
 * @user_data: (closure): the pointer that was passed with this function
 *
 * Tells the application that its memory may be written again or freed.
 */
typedef void (*GstGpuReleaseFunc)(gpointer user_data);

/**
 * gst_gpu_wrap_cuda_planes:
 * @context: the pipeline's CUDA context
 * @caps: fixed caps that describe the frame
 * @planes: (array length=n_planes): the device address of each plane
 * @n_planes: the number of planes, which must be that of @caps
 * @strides: (array length=n_strides) (nullable): one for each plane, or none
 * @n_strides: the number of strides
 * @stream: a stream's handle, or 0
 * @release: (scope async) (closure user_data) (nullable): called once, as the notify of
 *   gst_gpu_wrap_cuda_frame()
 * @user_data: the argument for @release
 * @error: (nullable): return location for an error
 *
 * Does what gst_gpu_wrap_cuda_frame() does, with counted arrays of integers, for bindings.
 *
 * Returns: (transfer full) (nullable): a read-only buffer
 */
GstBuffer* gst_gpu_wrap_cuda_planes(GstContext* context, const GstCaps* caps, const guint64* planes,
                                    guint n_planes, const gint* strides, guint n_strides,
                                    guint64 stream, GstGpuReleaseFunc release, gpointer user_data,
                                    GError** error);

/**
 * GstGpuCudaFrame:
 * @width: the width in pixels
 * @height: the height in pixels
 * @planes: the device address of each plane. In a tensor from gpucudaconvert the planes follow each
 *   other with no gaps. In a batch they are those of the first slot, which the others follow.
 * @strides: the bytes from row to row of each plane
 *
 * A frame that gst_gpu_cuda_frame_map() has mapped.
 */
typedef struct {
  gint width;
  gint height;
  gpointer planes[4];
  gint strides[4];

  /*< private >*/
  gpointer reserved[4];
} GstGpuCudaFrame;

/**
 * gst_gpu_cuda_frame_map:
 * @frame: (out caller-allocates): the result, which keeps a reference to @buffer
 * @context: the pipeline's CUDA context
 * @caps: the buffer's caps
 * @buffer: a frame in CUDA memory of @context
 * @stream: (nullable): the stream that will read the frame
 * @error: (nullable): return location for an error
 *
 * Gives the device addresses of a buffer's planes. Work that is queued on @stream from now on may
 * read them: the stream waits for the frame, and the calling thread does not.
 *
 * Returns: %TRUE on success, after which gst_gpu_cuda_frame_unmap() must be called
 */
gboolean gst_gpu_cuda_frame_map(GstGpuCudaFrame* frame, GstContext* context, const GstCaps* caps,
                                GstBuffer* buffer, gpointer stream, GError** error);

/**
 * gst_gpu_cuda_frame_get_plane:
 * @frame: a mapped frame
 * @plane: the plane's index, from 0
 *
 * Reads an entry of @frame's planes as an integer, for bindings.
 *
 * Returns: the plane's device address, or 0 past the last plane
 */
guint64 gst_gpu_cuda_frame_get_plane(const GstGpuCudaFrame* frame, guint plane);

/**
 * gst_gpu_cuda_frame_unmap:
 * @frame: a mapped frame
 *
 * Releases the frame. Call it once all work that reads the frame is queued; that work need not have
 * finished.
 */
void gst_gpu_cuda_frame_unmap(GstGpuCudaFrame* frame);

G_END_DECLS
