// Stands in for gstreamer-d3d11's header, which no Linux distribution has: the declarations that
// ext/share needs to compile. Nothing links to them.
#pragma once

#include <d3d11.h>
#include <gst/gst.h>

struct GstD3D11Device;
struct GstD3D11Allocator;
struct GstD3D11Memory {
  GstMemory mem;
  GstD3D11Device* device;
};
struct GstD3D11BufferPool {
  GstBufferPool parent;
  GstD3D11Device* device;
};
enum {
  GST_D3D11_MEMORY_TRANSFER_NEED_DOWNLOAD = GST_MEMORY_FLAG_LAST,
  GST_D3D11_MEMORY_TRANSFER_NEED_UPLOAD = GST_MEMORY_FLAG_LAST << 1,
};
#define GST_D3D11_MEMORY_CAST(memory) reinterpret_cast<GstD3D11Memory*>(memory)

GType gst_d3d11_buffer_pool_get_type();
gboolean gst_is_d3d11_memory(GstMemory*);
gboolean gst_d3d11_memory_get_resource_stride(GstD3D11Memory*, guint*);
GstMemory* gst_d3d11_allocator_alloc_wrapped(GstD3D11Allocator*, GstD3D11Device*, ID3D11Texture2D*,
                                             gsize, gpointer, GDestroyNotify);
ID3D11Device* gst_d3d11_device_get_device_handle(GstD3D11Device*);
void gst_d3d11_device_lock(GstD3D11Device*);
void gst_d3d11_device_unlock(GstD3D11Device*);
gboolean gst_d3d11_ensure_element_data(GstElement*, gint, GstD3D11Device**);
gboolean gst_d3d11_handle_set_context(GstElement*, GstContext*, gint, GstD3D11Device**);
gboolean gst_d3d11_handle_context_query(GstElement*, GstQuery*, GstD3D11Device*);
