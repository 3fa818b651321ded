project('pcre2', 'c', version: '10.46')

fs = import('fs')
sources = [
  fs.copyfile('src/config.h.generic', 'config.h'),
  fs.copyfile('src/pcre2_chartables.c.dist', 'pcre2_chartables.c'),
]
header = fs.copyfile('src/pcre2.h.generic', 'pcre2.h')
foreach name : '''auto_possess chkdint compile compile_class config context dfa_match error extuni find_bracket
    jit_compile match match_data newline ord2utf pattern_info script_run string_utils study substring tables ucd
    valid_utf xclass'''.split()
  sources += 'src/pcre2_@0@.c'.format(name)
endforeach
pcre2 = static_library(
  'pcre2',
  [header, sources],
  c_args: ['-DHAVE_CONFIG_H', '-DHAVE_MEMMOVE', '-DPCRE2_CODE_UNIT_WIDTH=8', '-DPCRE2_STATIC', '-DSUPPORT_UNICODE'],
  include_directories: 'src',
)
meson.override_dependency(
  'libpcre2-8',
  declare_dependency(link_with: pcre2, sources: header, compile_args: '-DPCRE2_STATIC'),
)
