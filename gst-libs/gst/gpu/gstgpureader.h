/* Reads frames of video files, by number or by time, into a batch in the application's memory.
 *
 * Call these after gst_init(). Errors are those that elements post: of GST_RESOURCE_ERROR,
 * GST_STREAM_ERROR, GST_CORE_ERROR or GST_LIBRARY_ERROR. The text of an error about a file starts
 * with the file's name. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstGpuReader:
 *
 * A video file. It reads the file's index when that is first needed, and keeps it. It holds no file
 * descriptor and no GPU memory. Any number of threads and batches may use it at once.
 */
#define GST_TYPE_GPU_READER (gst_gpu_reader_get_type())
G_DECLARE_FINAL_TYPE(GstGpuReader, gst_gpu_reader, GST, GPU_READER, GObject)

/**
 * GstGpuVideoInfo:
 * @n_frames: the number of frames
 * @duration: the time from the start of the first frame to the end of the last
 * @width: the width of the first frame in pixels, once it is upright
 * @height: its height
 * @par_n: the numerator of its pixel aspect ratio
 * @par_d: the denominator of its pixel aspect ratio
 * @fps_n: the numerator of the frame rate, which is the mean rate if it varies
 * @fps_d: the denominator of the frame rate
 * @rotation: the degrees by which frames are turned clockwise to be upright: 0, 90, 180 or 270
 * @mirrored: whether they are also mirrored from left to right, before that turn
 * @incomplete: whether the file is cut short or damaged, so that it lacks some of its frames
 *
 * Describes the first video stream of a file.
 */
typedef struct {
  guint64 n_frames;
  GstClockTime duration;
  gint width;
  gint height;
  gint par_n;
  gint par_d;
  gint fps_n;
  gint fps_d;
  gint rotation;
  gboolean mirrored;
  gboolean incomplete;

  /*< private >*/
  gpointer reserved[8];
} GstGpuVideoInfo;

/**
 * gst_gpu_reader_new:
 * @path: (type filename): the file
 *
 * This does not open the file yet, so that a batch can open many at once.
 *
 * Returns: (transfer full): a reader
 */
GstGpuReader* gst_gpu_reader_new(const gchar* path);

/**
 * gst_gpu_reader_new_from_bytes:
 * @bytes: a whole file, to which the reader keeps a reference
 * @name: (nullable): what errors call the file
 *
 * Returns: (transfer full): a reader
 */
GstGpuReader* gst_gpu_reader_new_from_bytes(GBytes* bytes, const gchar* name);

/**
 * gst_gpu_reader_get_info:
 * @reader: a reader
 * @info: (out caller-allocates): the result
 * @error: (nullable): return location for an error
 *
 * Describes the video. This needs no GPU.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_reader_get_info(GstGpuReader* reader, GstGpuVideoInfo* info, GError** error);

/**
 * gst_gpu_reader_get_caps:
 * @reader: a reader
 * @error: (nullable): return location for an error
 *
 * Returns: (transfer full) (nullable): the caps of the first frame as it is coded, which name its
 *   codec
 */
GstCaps* gst_gpu_reader_get_caps(GstGpuReader* reader, GError** error);

/**
 * gst_gpu_reader_get_frame_time:
 * @reader: a reader
 * @number: a frame's number, from 0
 * @error: (nullable): return location for an error
 *
 * Returns: the time from the start of the first frame to that of this one, or
 *   %GST_CLOCK_TIME_NONE after an error
 */
GstClockTime gst_gpu_reader_get_frame_time(GstGpuReader* reader, guint64 number, GError** error);

/**
 * GstGpuDataType:
 * @GST_GPU_DATA_TYPE_UINT8: sRGB from 0 to 255
 * @GST_GPU_DATA_TYPE_FLOAT16: sRGB from 0 to 1, before the options mean and deviation are applied
 * @GST_GPU_DATA_TYPE_FLOAT32: the same in single precision
 *
 * The type of the elements of a batch.
 */
typedef enum {
  GST_GPU_DATA_TYPE_UINT8,
  GST_GPU_DATA_TYPE_FLOAT16,
  GST_GPU_DATA_TYPE_FLOAT32,
} GstGpuDataType;

/**
 * GstGpuLayout:
 * @GST_GPU_LAYOUT_PLANAR: the shape is [frames, 3, height, width]
 * @GST_GPU_LAYOUT_INTERLEAVED: the shape is [frames, height, width, 3]
 *
 * The order of the elements of a batch. There are no gaps between them.
 */
typedef enum {
  GST_GPU_LAYOUT_PLANAR,
  GST_GPU_LAYOUT_INTERLEAVED,
} GstGpuLayout;

/**
 * GstGpuBatch:
 *
 * A list of clips, each of which is some frames of one file. The frames follow each other in the
 * order in which they were added. One thread may use a batch at a time.
 */
#define GST_TYPE_GPU_BATCH (gst_gpu_batch_get_type())
G_DECLARE_FINAL_TYPE(GstGpuBatch, gst_gpu_batch, GST, GPU_BATCH, GObject)

/**
 * gst_gpu_batch_new:
 * @context: (nullable): the CUDA context of the memory, as from gst_gpu_cuda_context_new_primary().
 *   With %NULL, the memory is the host's, and the CPU does all the work.
 * @width: the width to which all frames are scaled
 * @height: their height
 * @type: the type of the elements
 * @layout: the order of the elements
 * @error: (nullable): return location for an error
 *
 * Returns: (transfer full) (nullable): an empty batch of RGB frames
 */
GstGpuBatch* gst_gpu_batch_new(GstContext* context, gint width, gint height, GstGpuDataType type,
                               GstGpuLayout layout, GError** error);

/**
 * gst_gpu_batch_set_option:
 * @batch: a batch
 * @name: a property of gpucudaconvert, such as "mean" or "method", or "deinterlace"
 * @value: its value as gst-launch takes it, such as "<0.485,0.456,0.406>" or "bicubic"
 * @error: (nullable): return location for an error
 *
 * Changes how frames are converted. Unlike in the element, add-borders and dither are false by
 * default, and video-direction makes the frames upright.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_batch_set_option(GstGpuBatch* batch, const gchar* name, const gchar* value,
                                  GError** error);

/**
 * gst_gpu_batch_add_frames:
 * @batch: a batch
 * @reader: the file
 * @numbers: (array length=n_numbers): frame numbers from 0, in any order and with repeats
 * @n_numbers: their count
 *
 * Returns: the clip's index in the batch
 */
guint gst_gpu_batch_add_frames(GstGpuBatch* batch, GstGpuReader* reader, const guint64* numbers,
                               guint n_numbers);

/**
 * gst_gpu_batch_add_times:
 * @batch: a batch
 * @reader: the file
 * @times: (array length=n_times): nanoseconds from the first frame, in any order and with repeats
 * @n_times: their count
 *
 * Adds the frames that are on display at these times.
 *
 * Returns: the clip's index in the batch
 */
guint gst_gpu_batch_add_times(GstGpuBatch* batch, GstGpuReader* reader, const GstClockTime* times,
                              guint n_times);

/**
 * gst_gpu_batch_add_evenly_spaced:
 * @batch: a batch
 * @reader: the file
 * @n_frames: how many frames to take
 *
 * Adds frames from the first to the last, with their numbers rounded down. A short file repeats
 * some.
 *
 * Returns: the clip's index in the batch
 */
guint gst_gpu_batch_add_evenly_spaced(GstGpuBatch* batch, GstGpuReader* reader, guint n_frames);

/**
 * gst_gpu_batch_get_size:
 * @batch: a batch
 *
 * Returns: the bytes that the frames of all clips take
 */
gsize gst_gpu_batch_get_size(GstGpuBatch* batch);

/**
 * gst_gpu_batch_read:
 * @batch: a batch
 * @address: the address at which the first frame goes
 * @size: the bytes that may be written there
 * @stream: the handle of the CUDA stream that last used the memory, or 0. The memory is written
 *   after the work that is now queued on it.
 * @error: (nullable): return location for an error
 *
 * Decodes the frames, and returns when they are all in the memory. A clip that fails does not stop
 * the others. Its frames are zeros, and gst_gpu_batch_get_clip_error() gives the reason.
 *
 * Returns: %TRUE if every clip was read. Otherwise @error is that of the first clip that failed, or
 *   one that stopped them all.
 */
gboolean gst_gpu_batch_read(GstGpuBatch* batch, guint64 address, gsize size, guint64 stream,
                            GError** error);

/**
 * gst_gpu_batch_cancel:
 * @batch: a batch
 *
 * Makes gst_gpu_batch_read() return soon, with an error for each clip that is not yet complete. Any
 * thread may call this. It holds for later reads too, until gst_gpu_batch_clear().
 */
void gst_gpu_batch_cancel(GstGpuBatch* batch);

/**
 * gst_gpu_batch_get_clip_error:
 * @batch: a batch
 * @clip: a clip's index
 *
 * Returns: (transfer full) (nullable): why the last gst_gpu_batch_read() did not read the clip, or
 *   %NULL if it did
 */
GError* gst_gpu_batch_get_clip_error(GstGpuBatch* batch, guint clip);

/**
 * gst_gpu_batch_get_times:
 * @batch: a batch
 * @n_times: (out): the number of frames
 *
 * Returns: (array length=n_times) (element-type guint64): the time of each frame that was read, and
 *   %GST_CLOCK_TIME_NONE for the others. It is valid until the batch changes.
 */
const GstClockTime* gst_gpu_batch_get_times(GstGpuBatch* batch, guint* n_times);

/**
 * gst_gpu_batch_get_numbers:
 * @batch: a batch
 * @n_numbers: (out): the number of frames
 *
 * Returns: (array length=n_numbers): the number of each frame that was read, and
 *   %G_MAXUINT64 for the others. It is valid until the batch changes.
 */
const guint64* gst_gpu_batch_get_numbers(GstGpuBatch* batch, guint* n_numbers);

/**
 * gst_gpu_batch_clear:
 * @batch: a batch
 *
 * Removes all clips, and keeps the format and the options.
 */
void gst_gpu_batch_clear(GstGpuBatch* batch);

G_END_DECLS
