// GLib needs gettext's interface. This one translates nothing.
#pragma once

// Windows has no locale category for messages, so gettext's header makes one up.
#define LC_MESSAGES 1729

#define gettext(text) ((char*)(text))
#define dgettext(domain, text) ((char*)(text))
#define dcgettext(domain, text, category) ((char*)(text))
#define ngettext(one, many, count) ((char*)((count) == 1 ? (one) : (many)))
#define dngettext(domain, one, many, count) ngettext(one, many, count)
#define textdomain(domain) ((char*)"messages")
#define bindtextdomain(domain, folder) ((char*)(folder))
#define bind_textdomain_codeset(domain, codeset) ((char*)(codeset))
