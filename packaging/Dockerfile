# An image with the Python package, gst-gpu-transcode and GStreamer's tools.
# NOT BUILT: nobody has run this file through Docker yet. The wheel and the archive in it are tested.
#
#   ./dev runtime
#   docker build --tag gst-plugins-gpu --file packaging/Dockerfile .
#   docker run --rm --gpus all --volume "$PWD:/data" gst-plugins-gpu gst-gpu-info
FROM python:3.12-slim

ADD build/gst-plugins-gpu-runtime.tar.xz /opt/
RUN --mount=source=build,target=/build pip install --no-cache-dir /build/gstgpu-*.whl

ENV PATH=/opt/gst-plugins-gpu-runtime/bin:$PATH
# Without "video", NVIDIA's container toolkit leaves out the libraries of NVDEC and NVENC.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,video,utility
WORKDIR /data
