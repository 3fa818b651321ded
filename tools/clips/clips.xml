<gresources><gresource prefix="/clips">
  <file>av1-10.mkv</file>
  <file>av1-8.mkv</file>
  <file>h264-8.mkv</file>
  <file>h265-10.mkv</file>
  <file>h265-8.mkv</file>
  <file>jpeg-8.mkv</file>
  <file>mpeg1-8.mkv</file>
  <file>mpeg2-8.mkv</file>
  <file>mpeg4-8.mkv</file>
  <file>vp8-8.mkv</file>
  <file>vp9-10.mkv</file>
  <file>vp9-8.mkv</file>
</gresource></gresources>
