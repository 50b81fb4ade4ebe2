"""A Cinder backend that accepts every operation and stores no data."""

from cinder.volume import driver


def succeed(self, *args, **kwargs):
    return None


class Driver(driver.VolumeDriver):
    VERSION = "1.0"

    check_for_setup_error = set_throttle = succeed
    create_volume = delete_volume = extend_volume = create_cloned_volume = succeed
    create_snapshot = delete_snapshot = create_volume_from_snapshot = succeed
    create_export = ensure_export = remove_export = terminate_connection = succeed

    def clone_image(self, *args, **kwargs):
        return None, True  # "already cloned": no image download follows

    def initialize_connection(self, volume, connector, **kwargs):
        return {"driver_volume_type": "lab", "data": {"volume_id": volume.id}}

    def get_volume_stats(self, refresh=False):
        return {
            "volume_backend_name": "lab",
            "vendor_name": "lab",
            "driver_version": self.VERSION,
            "storage_protocol": "lab",
            "total_capacity_gb": 1000000,
            "free_capacity_gb": 1000000,
            "reserved_percentage": 0,
            "multiattach": True,
            "shared_targets": False,
        }
