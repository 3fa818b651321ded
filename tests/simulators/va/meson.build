simulated_va = [
  shared_module('nodes', 'nodes.cpp', dependencies: [va_headers, dependency('dl')], build_by_default: true),
]
# libva finds a driver by its file's name.
foreach name : ['iHD', 'radeonsi', 'nvidia']
  simulated_va += shared_module(
    name + '_drv_video',
    'driver.cpp',
    name_prefix: '',
    cpp_args: '-DDRIVER_NAME="@0@"'.format(name),
    dependencies: va_headers,
  )
endforeach
