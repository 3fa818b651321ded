# From GLib's configuration for 64-bit Linux to that for 64-bit Windows, whose long has 32 bits.
s/G_OS_UNIX/G_OS_WIN32/
/G_VA_COPY_AS_ARRAY\|GLIB_HAVE_ALLOCA_H/d
s/signed long /signed long long /
s/(val##\(U\?\)L)/(val##\1LL)/
s/"l\([iu]\?\)"/"ll\1"/
s/\(GLIB_SIZEOF_LONG *\)8/\14/
s/(g\(u\?\)long) (\([piu]\))/(g\1intptr) (\2)/
s/\(G_M[AI][XN]SS\?IZE\s*G_M[AI][XN]U\?\)LONG/\1INT64/
