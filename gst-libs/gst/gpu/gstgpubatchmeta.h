/* Where each picture in a batch from gpucudabatch comes from. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstGpuBatchSlot:
 * @source: the number of the sink pad, which is 3 for sink_3
 * @frame: the frame's number among those that this pad has received, from 0
 * @pts: the frame's own timestamp, or %GST_CLOCK_TIME_NONE
 * @running_time: its time in the pipeline, which can be compared between sources
 * @source_width: the width of the frame in pixels, before any crop property or rotation
 * @source_height: its height
 * @x: the left edge of the picture within the slot. What lies outside the picture is border.
 * @y: its top edge
 * @width: its width
 * @height: its height
 *
 * One picture of a batch.
 */
typedef struct {
  guint source;
  guint64 frame;
  GstClockTime pts;
  GstClockTime running_time;
  gint source_width;
  gint source_height;
  gint x;
  gint y;
  gint width;
  gint height;

  /*< private >*/
  gdouble to_source[6];
  gpointer reserved[4];
} GstGpuBatchSlot;

/**
 * GstGpuBatchMeta:
 * @meta: the parent structure
 * @n_slots: the number of slots that hold a picture. They come first, and the others are zero.
 */
typedef struct {
  GstMeta meta;
  guint n_slots;
  /* Only the library allocates this struct, and private data follows these members. */
} GstGpuBatchMeta;

GType gst_gpu_batch_meta_api_get_type(void);
#define GST_GPU_BATCH_META_API_TYPE (gst_gpu_batch_meta_api_get_type())

/**
 * gst_buffer_get_gpu_batch_meta:
 * @buffer: a batch
 *
 * Returns: (transfer none) (nullable): the description of its slots, if it has one
 */
GstGpuBatchMeta* gst_buffer_get_gpu_batch_meta(GstBuffer* buffer);

/**
 * gst_gpu_batch_meta_get_slot:
 * @meta: a batch's meta
 * @index: the slot's place in the batch, from 0
 * @slot: (out caller-allocates): a copy of the slot's description, which may outlive the batch
 *
 * Returns: %FALSE if that slot holds no picture
 */
gboolean gst_gpu_batch_meta_get_slot(const GstGpuBatchMeta* meta, guint index,
                                     GstGpuBatchSlot* slot);

/**
 * gst_gpu_batch_slot_map_box:
 * @slot: a slot
 * @left: (inout): the box's left edge
 * @top: (inout): its top edge
 * @right: (inout): its right edge
 * @bottom: (inout): its bottom edge
 *
 * Takes a box from the slot's pixels to those of the source's frame. It undoes the borders, the
 * scale, the rotation and the crop. Edges that lie in a border move to the picture's edge. For a
 * point, give a box without an area.
 */
void gst_gpu_batch_slot_map_box(const GstGpuBatchSlot* slot, gdouble* left, gdouble* top,
                                gdouble* right, gdouble* bottom);

G_END_DECLS
