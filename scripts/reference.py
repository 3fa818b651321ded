#!/usr/bin/env python3
"""Writes a page for each element, from the plugins. usage: reference.py FOLDER

Run it with `./dev run` on a machine without a GPU, whose limits would narrow the caps.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

GUIDES = {
    "gpuhostdeinterlace": "gpucudadeinterlace",
    "gpuhostconvert": "gpucudaconvert",
    "gpusharesink": "sharing",
    "gpusharesrc": "sharing",
}


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def pad_rows(pad: Gst.StaticPadTemplate) -> Iterator[str]:
    # Whether a build has Vulkan's memory depends on its GStreamer.
    for caps in pad.get_caps().to_string().split("; "):
        if "VulkanImage" not in caps:
            # A comma within brackets separates features.
            name, fields = re.split(r", (?![^(]*\))|$", re.sub(r"=\(\w+\)", "=", caps), maxsplit=1)
            yield row(pad.name_template, f"`{name}`", fields.replace("2147483647", "max"))


def values_and_default(spec: GObject.ParamSpec) -> tuple[str, str]:
    if spec.value_type.name == "GstValueArray":
        return "array", ""
    if spec.value_type.name == "GstFraction":
        # Without GStreamer's overrides, PyGObject cannot read the default.
        return "fraction", ""
    default = spec.get_default_value()
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        numbers = range(spec.enum_class.minimum, spec.enum_class.maximum + 1)
        values = filter(None, (GObject.enum_get_value(spec.enum_class, n) for n in numbers))
        nicks = {value.value: value.value_nick for value in values}
        return ", ".join(nicks.values()), nicks[default]
    if spec.value_type.is_a(GObject.TYPE_FLAGS):
        bits = (1 << n for n in range(32) if spec.flags_class.mask >> n & 1)
        flags = (GObject.flags_get_first_value(spec.flags_class, bit) for bit in bits)
        return " + ".join(flag.value_nick for flag in flags), str(int(default))
    if hasattr(spec, "minimum"):
        return f"{spec.minimum} to {spec.maximum}", str(default)
    return "true, false" if isinstance(default, bool) else "text", "" if default is None else str(
        default
    ).lower()


def property_row(spec: GObject.ParamSpec) -> str:
    if not spec.flags & GObject.ParamFlags.WRITABLE:
        return row(f"`{spec.name}`", f"{spec.value_type.name}, read-only", "", "", spec.blurb)
    playing = "yes" if spec.flags & (Gst.PARAM_MUTABLE_PLAYING | Gst.PARAM_CONTROLLABLE) else ""
    return row(f"`{spec.name}`", *values_and_default(spec), playing, spec.blurb)


def page(factory: Gst.ElementFactory) -> Iterator[str]:
    name = factory.get_name()
    yield f"# {name}\n"
    yield f"{factory.get_metadata('description')}."
    yield f"See [the guide](../{GUIDES.get(name, name)}.md).\n"
    yield f"Plugin `{factory.get_plugin_name()}`, class `{factory.get_metadata('klass')}`."
    yield "`scripts/reference.py` writes this page."
    yield "With a GPU, `gst-inspect-1.0` shows its limits.\n"
    yield row("Pad", "Media type", "Fields") + "\n|---|---|---|"
    # Their order changes with the state of the registry's cache.
    for pad in sorted(factory.get_static_pad_templates(), key=lambda pad: pad.name_template):
        yield from pad_rows(pad)
    yield "\n" + row("Property", "Values", "Default", "While playing", "Meaning")
    yield "|---|---|---|---|---|"
    for spec in sorted(factory.create().list_properties(), key=lambda spec: spec.name):
        if spec.owner_type.name.startswith("GstGpu") or spec.owner_type.is_interface():
            yield property_row(spec)


def main() -> None:
    Gst.init([])
    for factory in Gst.Registry.get().get_feature_list(Gst.ElementFactory):
        if (factory.get_plugin_name() or "").startswith("gpu"):
            Path(sys.argv[1], f"{factory.get_name()}.md").write_text(
                "\n".join(page(factory)) + "\n"
            )


if __name__ == "__main__":
    main()
