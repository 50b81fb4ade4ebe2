"""The backup that `deletion_policy: Snapshot` leaves in a volume's place."""

from __future__ import annotations

from typing import Any

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.base import busy, default_name, refused
from trueup.drivers.openstack.errors import Refusal
from trueup.drivers.openstack.marker import Marker
from trueup.model.driver import Target
from trueup.model.errors import ErrorClass

# The last status on record of a volume that never came to hold anything.
_UNFILLED = (None, "creating", "downloading", "restoring-backup", "error")
_ADVICE = (
    "the volume is kept; to delete it with no backup, apply it with the property "
    "`backup_on_delete: false` in place of its deletion_policy"
)


def require_backup(api: Api, target: Target[Any]) -> None:
    """Returns once the volume may be deleted. Raises CONFLICT while the backup is being made."""
    assert target.id is not None
    volume = api.get(kinds.VOLUMES, target.id)
    if volume is None or volume["status"] == "deleting":
        return
    failed = volume["status"].startswith("error")
    if failed and target.attributes.get("status") in _UNFILLED:
        return
    backups = [
        backup
        for backup in api.all(kinds.BACKUPS, volume_id=target.id)
        if backup["volume_id"] == target.id
        and marker.in_text(backup.get("description")) == Marker.of(target)
        and backup["status"] != "deleting"
    ]
    if any(backup["status"] == "available" for backup in backups):
        return
    if failed:
        raise refused(f"it cannot be backed up in status {volume['status']}; {_ADVICE}")
    if not backups:
        _start(api, target)
    elif backups[0]["status"] == "error":
        # Cleared away, so that the next run can try again.
        backup = backups[0]
        cause = f"its backup failed: {backup.get('fail_reason') or 'Cinder gave no reason'}"
        try:
            api.delete(kinds.BACKUPS, backup["id"])
        except Refusal as error:
            cause += f" (backup {backup['id']} remains: {error})"
        raise refused(f"{cause}; {_ADVICE}")
    raise busy("waiting for its backup to be made")


def _start(api: Api, target: Target[Any]) -> None:
    description = Marker.of(target).after(f"Made before deleting volume {target.id}")
    fields = {"volume_id": target.id, "name": default_name(target), "description": description}
    try:
        api.create(kinds.BACKUPS, fields)
    except Refusal as error:
        if "cinder-backup" in str(error) or error.kind is ErrorClass.GONE:
            raise refused(f"the cloud has no backup service ({error}); {_ADVICE}") from error
        raise
