"""A Cinder backup service that attaches nothing and stores no data."""

import os

from cinder.backup import driver, manager
from cinder.volume import volume_utils

# The real one asks the host for its iSCSI and NVMe names, as root.
volume_utils.brick_get_connector_properties = lambda *args, **kwargs: {}


class Manager(manager.BackupManager):
    def _attach_device(self, *args, **kwargs):
        # Cinder hands a folder to the driver as it is, where it would chown and open a device.
        return {"device": {"path": os.getcwd()}}

    def _detach_device(self, *args, **kwargs):
        pass


class Driver(driver.BackupDriver):
    def backup(self, backup, volume_file, backup_metadata=False):
        if "lab:fail-backup" in self.db.volume_metadata_get(self.context, backup.volume_id):
            raise OSError("the backup store is full")

    def restore(self, backup, volume_id, volume_file):
        pass

    def delete_backup(self, backup):
        pass
