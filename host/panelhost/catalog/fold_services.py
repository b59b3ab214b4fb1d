from pathlib import Path

from panelhost.catalog.manifest import Manifest
from panelhost.wire import JsonObject


def fold_settings(manifest: Manifest, instance_folder: Path) -> JsonObject:
    """The `kind`, `launch` and `actions` of a Fold service's catalog entry. Problems go to `manifest`."""
    manifest.fault("service.protocol.invalid", "protocol", "Fold services are not available.", 'Use "mcp".')
    return {}
