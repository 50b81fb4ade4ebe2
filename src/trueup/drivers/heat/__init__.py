"""The OS::Heat types that exist only as their records."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {
    f"OS::Heat::{name}": f"{__name__}.{path}"
    for name, path in {
        "CloudConfig": "configs:CloudConfigDriver",
        "MultipartMime": "mime:MultipartMimeDriver",
        "None": "values:NoneDriver",
        "RandomString": "random_string:RandomStringDriver",
        "SoftwareConfig": "configs:SoftwareConfigDriver",
        "Value": "values:ValueDriver",
    }.items()
}
