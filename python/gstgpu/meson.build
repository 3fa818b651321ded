python_package = [
  python.extension_module(
    '_native',
    native_sources,
    objects: native_objects,
    include_directories: native_include,
    dependencies: native_needs,
    link_args: native_link_args,
    link_depends: exported,
    limited_api: '3.10',
    subdir: 'gstgpu',
    install: for_pip,
    install_tag: 'python-runtime',
  ),
]
foreach file : python_files
  python_package += import('fs').copyfile(file)
endforeach
if for_pip
  python.install_sources(python_files, subdir: 'gstgpu')
endif
