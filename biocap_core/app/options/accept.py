"""Moved to `protocol.checks`."""

from biocap_core.app.protocol import checks
from biocap_core.app.protocol.checks import stop_unless_accepted as stop_unless_accepted

CHECKS = {name: check.accepting for name, check in checks.CHECKS.items()}
