/* Writes RGB frames from CUDA or host memory, and audio, to a video file or to bytes in memory.
 *
 * Call these after gst_init(). Errors are those that elements post: of GST_RESOURCE_ERROR,
 * GST_STREAM_ERROR, GST_CORE_ERROR or GST_LIBRARY_ERROR. A wrong argument gives
 * GST_LIBRARY_ERROR_SETTINGS. */
#pragma once

#include <gst/gpu/gstgpureader.h>

G_BEGIN_DECLS

/**
 * GstGpuWriter:
 *
 * A video that is being written. By default it is an MP4 file with H.264 and AAC that browsers
 * play. One thread may use a writer at a time. If the last reference goes before
 * gst_gpu_writer_finish() has succeeded, no file is left, and an earlier file of that name stays.
 *
 * A call that is refused for its arguments changes nothing. After any other error, all later calls
 * give that error.
 */
#define GST_TYPE_GPU_WRITER (gst_gpu_writer_get_type())
G_DECLARE_FINAL_TYPE(GstGpuWriter, gst_gpu_writer, GST, GPU_WRITER, GObject)

/**
 * GstGpuFrames:
 * @n_frames: the number of frames, which may be 0
 * @width: their width in pixels
 * @height: their height
 * @type: the type of the elements. Floats are clamped to the range from 0 to 1, and NaN is 0.
 * @frame_stride: the bytes from one frame to the next
 * @channel_stride: the bytes from a pixel's red to its green, and from its green to its blue
 * @row_stride: the bytes from one row to the next
 * @column_stride: the bytes from one pixel of a row to the next
 *
 * Describes sRGB frames in memory. Each stride is a multiple of the size of an element, and may be
 * zero or negative.
 */
typedef struct {
  guint n_frames;
  gint width;
  gint height;
  GstGpuDataType type;
  gint64 frame_stride;
  gint64 channel_stride;
  gint64 row_stride;
  gint64 column_stride;
} GstGpuFrames;

/**
 * GstGpuAudio:
 * @n_samples: the number of samples in each channel, which may be 0
 * @n_channels: the number of channels, from 1 to 8, in the order of WAV files
 * @sample_rate: the samples per second
 * @channel_stride: the bytes from one channel to the next
 * @sample_stride: the bytes from one sample of a channel to the next
 *
 * Describes float32 samples from -1 to 1 in host memory. Other values are clamped, and NaN is 0.
 * Each stride is a multiple of 4, and may be zero or negative.
 */
typedef struct {
  guint64 n_samples;
  gint n_channels;
  gint sample_rate;
  gint64 channel_stride;
  gint64 sample_stride;
} GstGpuAudio;

/**
 * gst_gpu_writer_new:
 * @path: (type filename): the file, which appears when it is complete
 * @fps_n: the numerator of the frame rate
 * @fps_d: its denominator
 * @error: (nullable): return location for an error
 *
 * This fails if the file's folder cannot be written to.
 *
 * Returns: (transfer full) (nullable): a writer
 */
GstGpuWriter* gst_gpu_writer_new(const gchar* path, gint fps_n, gint fps_d, GError** error);

/**
 * gst_gpu_writer_new_for_bytes:
 * @fps_n: the numerator of the frame rate
 * @fps_d: its denominator
 * @error: (nullable): return location for an error
 *
 * Returns: (transfer full) (nullable): a writer whose result gst_gpu_writer_get_bytes() gives
 */
GstGpuWriter* gst_gpu_writer_new_for_bytes(gint fps_n, gint fps_d, GError** error);

/**
 * gst_gpu_writer_set_option:
 * @writer: a writer
 * @name: "codec", "container", or a property of gpuenc such as "quality" or "bitrate"
 * @value: its value as gst-launch takes it
 * @error: (nullable): return location for an error
 *
 * Changes how the video is encoded. Call it before the first frames or samples.
 *
 * The codec is "h264", "h265" or "av1". The default is "h264", or "av1" in WebM. The container is
 * "mp4", "mov", "mkv", "webm" or "ts". The default follows the path's extension, and else is "mp4".
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_writer_set_option(GstGpuWriter* writer, const gchar* name, const gchar* value,
                                   GError** error);

/**
 * gst_gpu_writer_write_cuda_frames:
 * @writer: a writer
 * @frames: the shape of the frames. The first frames of a video fix its width and height.
 * @context: the CUDA context of the memory, as from gst_gpu_cuda_context_new_primary()
 * @address: the device address of the red element of the first frame's top left pixel
 * @stream: the handle of the CUDA stream that writes the memory, or 0. The memory is read after the
 *   work that is now queued on it.
 * @error: (nullable): return location for an error
 *
 * Appends frames to the video. On return they have been read, so the memory may be reused or freed.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_writer_write_cuda_frames(GstGpuWriter* writer, const GstGpuFrames* frames,
                                          GstContext* context, guint64 address, guint64 stream,
                                          GError** error);

/**
 * gst_gpu_writer_write_host_frames:
 * @writer: a writer
 * @frames: the shape of the frames. The first frames of a video fix its width and height.
 * @data: the address of the red element of the first frame's top left pixel
 * @error: (nullable): return location for an error
 *
 * Appends frames to the video. On return they have been read, so the memory may be reused or freed.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_writer_write_host_frames(GstGpuWriter* writer, const GstGpuFrames* frames,
                                          gconstpointer data, GError** error);

/**
 * gst_gpu_writer_write_audio:
 * @writer: a writer
 * @audio: the shape of the samples. The first samples fix the rate and the number of channels.
 * @data: the address of the first sample of the first channel
 * @error: (nullable): return location for an error
 *
 * Appends samples to the audio track, which starts with the first frame. They may come before,
 * between or after the frames, and may last longer or shorter than those. On return they have been
 * read.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_writer_write_audio(GstGpuWriter* writer, const GstGpuAudio* audio,
                                    gconstpointer data, GError** error);

/**
 * gst_gpu_writer_finish:
 * @writer: a writer
 * @error: (nullable): return location for an error
 *
 * Completes the video, which needs at least one frame. The file appears under its name, in place of
 * any earlier one. A second call does nothing.
 *
 * Returns: %TRUE on success
 */
gboolean gst_gpu_writer_finish(GstGpuWriter* writer, GError** error);

/**
 * gst_gpu_writer_get_bytes:
 * @writer: a writer
 *
 * Returns: (transfer full) (nullable): the whole file, if the writer is from
 *   gst_gpu_writer_new_for_bytes() and has finished, and else %NULL
 */
GBytes* gst_gpu_writer_get_bytes(GstGpuWriter* writer);

/**
 * gst_gpu_writer_get_encoder:
 * @writer: a writer
 *
 * Returns: (transfer full) (nullable): the name of the encoder that gpuenc chose, such as
 *   "gpunvenc", or %NULL before the first frame
 */
gchar* gst_gpu_writer_get_encoder(GstGpuWriter* writer);

/**
 * gst_gpu_writer_take_warnings:
 * @writer: a writer
 *
 * Gives the warnings since the last call. They say what the encoder had to change, such as an odd
 * size or an option that it lacks.
 *
 * Returns: (transfer full) (array zero-terminated=1): the texts, to be freed with g_strfreev()
 */
gchar** gst_gpu_writer_take_warnings(GstGpuWriter* writer);

G_END_DECLS
