"""Moved to `checks`."""

from biocap_core.app.protocol.checks import questioned as questioned
