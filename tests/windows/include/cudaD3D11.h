// Stands for the header that only the Windows toolkit has. GStreamer's names this one type of it.
#pragma once

enum CUd3d11DeviceList {};
